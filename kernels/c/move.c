/* Data movement that is more than a copy between two fixed views. Sizes count T_UNIT. */

AR_INLINE void ar_copy_run(const T_UNIT *from, T_UNIT *to, int32_t count) {
  for (int32_t i = 0; i < count; i++) to[i] = from[i];
}

/* Writes the output in order: the gap before each run of the input, and then the run. */
AR_KERNEL void ar_pad(const T_UNIT *input, T_UNIT *output, T_UNIT value, int32_t first,
                      int32_t size, int32_t count, const int32_t *axes) {
  ar_walk walk = {{0}, {0}};
  int32_t written = 0;
  do {
    while (written < first + walk.start[1]) output[written++] = value;
    ar_copy_run(input + walk.start[0], output + written, count);
    written += count;
  } while (ar_next_row(&walk, axes));
  while (written < size) output[written++] = value;
}

/* Copies a box whose place in operand N_MOVING depends on `starts`. Each of the `coordinates` is a
 * position in `starts`, a step, the least and greatest start, and what a negative one wraps by. */
AR_KERNEL int ar_copy_box(const T_UNIT *input, const T_INDEX *starts, T_UNIT *output, int32_t first,
                          const int32_t *coordinates, int32_t coordinate_count, int32_t count,
                          const int32_t *axes) {
  ar_walk walk = {{0}, {0}};
  for (; coordinate_count > 0; coordinate_count--, coordinates += 5) {
    const int32_t step = coordinates[1], low = coordinates[2], high = coordinates[3];
    T_INDEX start = starts[coordinates[0]];
    if (start < 0) start += coordinates[4];
    if (!N_CLAMPS && (start < low || start > high)) return AR_ERROR_INDEX;
    first += ((int32_t)AR_CLAMP(start, low, high) - low) * step;
  }
  walk.start[N_MOVING] = first;
  do {
    ar_copy_run(input + walk.start[0], output + walk.start[1], count);
  } while (ar_next_row(&walk, axes));
  return 0;
}

/* A table [batches][groups][rows][width] and its indices [batches][count][depth]. */
typedef struct {
  int32_t batches;
  int32_t groups;
  int32_t rows;
  int32_t width;
  int32_t count;
  int32_t depth;
  const int32_t *extents; /* `depth` of them, whose product is `rows` */
} ar_indexed_table;

/* The row that an index names, or -1. */
AR_INLINE int32_t ar_indexed_row(const ar_indexed_table *p, const T_INDEX *index) {
  int32_t row = 0;
  for (int32_t axis = 0; axis < p->depth; axis++) {
    if (index[axis] < 0 || index[axis] >= p->extents[axis]) return -1;
    row = row * p->extents[axis] + (int32_t)index[axis];
  }
  return row;
}

AR_KERNEL int ar_gather(const ar_indexed_table *p, const T_UNIT *table, const T_INDEX *indices,
                        T_UNIT *output) {
  const int32_t width = p->width;
  for (int32_t batch = 0; batch < p->batches; batch++, indices += p->count * p->depth) {
    for (int32_t group = 0; group < p->groups; group++, table += p->rows * width) {
      for (int32_t n = 0; n < p->count; n++, output += width) {
        const int32_t row = ar_indexed_row(p, indices + n * p->depth);
        if (row < 0) return AR_ERROR_INDEX;
        ar_copy_run(table + row * width, output, width);
      }
    }
  }
  return 0;
}

/* Integers are summed as the unsigned T_SUM, to wrap. */
AR_KERNEL int ar_scatter_add(const ar_indexed_table *p, const T_VALUE *updates,
                             const T_INDEX *indices, T_VALUE *output) {
  for (int32_t i = 0; i < p->rows * p->width; i++) output[i] = 0;
  for (int32_t n = 0; n < p->count; n++) {
    const int32_t row = ar_indexed_row(p, indices + n * p->depth);
    if (row < 0) return AR_ERROR_INDEX;
    for (int32_t i = row * p->width; i < (row + 1) * p->width; i++) {
      output[i] = (T_VALUE)((T_SUM)output[i] + (T_SUM)*updates++);
    }
  }
  return 0;
}

AR_KERNEL int ar_broadcast_shapes(const T_INDEX *shorter, const T_INDEX *longer, T_INDEX *output,
                                  int32_t rank, int32_t missing) {
  for (int32_t axis = 0; axis < rank; axis++) {
    const T_INDEX one = axis < missing ? 1 : shorter[axis - missing], other = longer[axis];
    if (one != other && one != 1 && other != 1) return AR_ERROR_DOMAIN;
    output[axis] = one == 1 ? other : one;
  }
  return 0;
}
