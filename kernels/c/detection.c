/* From an SSD's raw outputs to its detections. A box is top, left, bottom, right. */

typedef struct {
  float scale;
  float zero_point;
} ar_affine;

#define ar_real(affine, value) (((float)(value) - (affine).zero_point) * (affine).scale)

typedef struct {
  ar_affine of_offsets;
  ar_affine of_anchors;
  float divisors[4];
} ar_decode_boxes_parameters;

AR_KERNEL void ar_decode_boxes(const ar_decode_boxes_parameters *p, const T_A *offsets,
                               const T_B *anchors, float *boxes, int32_t count, int32_t width) {
  for (; count > 0; count--, offsets += width, anchors += 4, boxes += 4) {
    for (int32_t axis = 0; axis < 2; axis++) {
      const float size = ar_real(p->of_anchors, anchors[2 + axis]);
      const float move = ar_real(p->of_offsets, offsets[axis]) / p->divisors[axis];
      const float growth = ar_real(p->of_offsets, offsets[2 + axis]) / p->divisors[2 + axis];
      const float centre = move * size + ar_real(p->of_anchors, anchors[axis]);
      const float half = 0.5f * expf(growth) * size;
      boxes[axis] = centre - half;
      boxes[2 + axis] = centre + half;
    }
  }
}

typedef struct {
  ar_affine of_scores;
  int32_t classes; /* the last columns of the scores */
  float min_score;
  float max_overlap;
  int32_t max_boxes;
  int32_t max_per_class;
  int32_t labels_per_box;
} ar_suppress;

AR_INLINE float ar_score(const ar_suppress *p, T_SCORE stored) {
  const float score = ar_real(p->of_scores, stored);
  return score > -INFINITY ? score : -INFINITY;
}

/* Intersection over union. */
AR_INLINE float ar_overlap(const float *a, const float *b) {
  const float height = AR_MIN(a[2], b[2]) - AR_MAX(a[0], b[0]);
  const float width = AR_MIN(a[3], b[3]) - AR_MAX(a[1], b[1]);
  if (!(height > 0 && width > 0)) return 0;
  const float areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]);
  return height * width / (areas - height * width);
}

/* The best box that is still waiting, or -1, once `taken` (if not -1) has hidden its neighbours. */
static int32_t ar_next_survivor(const ar_suppress *p, const float *boxes, float *waiting,
                                int32_t count, int32_t taken) {
  int32_t best = -1;
  for (int32_t box = 0; box < count; box++) {
    if (waiting[box] < p->min_score) continue;
    if (box == taken ||
        (taken >= 0 && ar_overlap(boxes + 4 * taken, boxes + 4 * box) > p->max_overlap)) {
      waiting[box] = -INFINITY;
    } else if (best < 0 || waiting[box] > waiting[best]) {
      best = box;
    }
  }
  return best;
}

/* The outputs have a row for each box found, with `slots` detections in it. */
typedef struct {
  float *boxes;
  float *classes;
  float *scores;
} ar_detections;

AR_INLINE ar_detections ar_no_detections(float *boxes, float *classes, float *scores,
                                         int32_t size) {
  const ar_detections found = {boxes, classes, scores};
  memset(boxes, 0, 4 * sizeof(float) * (size_t)size);
  memset(classes, 0, sizeof(float) * (size_t)size);
  memset(scores, 0, sizeof(float) * (size_t)size);
  return found;
}

AR_INLINE void ar_set_detection(const ar_detections *found, int32_t slot, const float *box,
                                float label, float score) {
  memcpy(found->boxes + 4 * slot, box, 4 * sizeof(float));
  found->classes[slot] = label;
  found->scores[slot] = score;
}

/* Inserts each class's survivors into the outputs, which are kept in order of score. */
AR_KERNEL void ar_detect_by_class(const ar_suppress *p, const float *boxes, const T_SCORE *scores,
                                  float *found_boxes, float *found_classes, float *found_scores,
                                  float *found_count, int32_t count, int32_t width, int32_t slots,
                                  float *scratch) {
  const ar_detections found =
      ar_no_detections(found_boxes, found_classes, found_scores, p->max_boxes * slots);
  int32_t rows = 0;
  for (int32_t label = 0; label < p->classes; label++) {
    const T_SCORE *column = scores + width - p->classes + label;
    for (int32_t box = 0; box < count; box++) scratch[box] = ar_score(p, column[box * width]);
    for (int32_t taken = 0, box = -1; taken < p->max_per_class; taken++) {
      if ((box = ar_next_survivor(p, boxes, scratch, count, box)) < 0) break;
      if (rows == p->max_boxes && scratch[box] <= found_scores[(rows - 1) * slots]) break;
      rows += rows < p->max_boxes;
      int32_t slot = (rows - 1) * slots;
      for (; slot > 0 && scratch[box] > found_scores[slot - slots]; slot -= slots) {
        ar_set_detection(&found, slot, found_boxes + 4 * (slot - slots),
                         found_classes[slot - slots], found_scores[slot - slots]);
      }
      ar_set_detection(&found, slot, boxes + 4 * box, (float)label, scratch[box]);
    }
  }
  *found_count = (float)rows;
}

/* The class that ranks next after `previous` in a row of scores, or first if that is -1. */
static int32_t ar_next_label(const ar_suppress *p, const T_SCORE *row, int32_t previous) {
  const float ceiling = previous < 0 ? INFINITY : ar_score(p, row[previous]);
  int32_t best = -1;
  float best_score = 0;
  for (int32_t label = 0; label < p->classes; label++) {
    const float score = ar_score(p, row[label]);
    const int is_after = label > previous ? score <= ceiling : score < ceiling;
    if (is_after && (best < 0 || score > best_score)) best = label, best_score = score;
  }
  return best;
}

AR_KERNEL void ar_detect_across_classes(const ar_suppress *p, const float *boxes,
                                        const T_SCORE *scores, float *found_boxes,
                                        float *found_classes, float *found_scores,
                                        float *found_count, int32_t count, int32_t width,
                                        int32_t slots, float *scratch) {
  const ar_detections found =
      ar_no_detections(found_boxes, found_classes, found_scores, p->max_boxes * slots);
  int32_t rows = 0;
  scores += width - p->classes;
  for (int32_t box = 0; box < count; box++) {
    const T_SCORE *row = scores + box * width;
    scratch[box] = ar_score(p, row[ar_next_label(p, row, -1)]);
  }
  for (int32_t box = -1; rows < p->max_boxes; rows++) {
    if ((box = ar_next_survivor(p, boxes, scratch, count, box)) < 0) break;
    const T_SCORE *row = scores + box * width;
    for (int32_t k = 0, label = -1; k < p->labels_per_box; k++) {
      label = ar_next_label(p, row, label);
      ar_set_detection(&found, rows * slots + k, boxes + 4 * box, (float)label,
                       ar_score(p, row[label]));
    }
  }
  *found_count = (float)rows;
}
