/* Compressed constants. The generator has checked each stream, and put spare bytes after it. */

/* Up to 16 bits, from the high bit of each byte down. */
AR_INLINE uint32_t ar_peek_bits(const uint8_t *stream, uint32_t position, uint32_t count) {
  const uint8_t *bytes = stream + (position >> 3);
  const uint32_t ahead =
      (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8;
  return ahead << (position & 7) >> (32 - count);
}

/* The channels take turns, `run` elements at a time. */
AR_KERNEL void ar_decode_indices(T_VALUE *output, const uint8_t *stream, const T_VALUE *table,
                                 uint32_t bits, int32_t stride, int32_t channels, int32_t run,
                                 int32_t count) {
  uint32_t position = 0;
  for (; count > 0; count -= channels * run) {
    for (int32_t channel = 0; channel < channels; channel++) {
      const T_VALUE *values = table + channel * stride;
      for (int32_t i = 0; i < run; i++, position += bits) {
        *output++ = values[ar_peek_bits(stream, position, bits)];
      }
    }
  }
}

/* A set bit takes the next value of the table, and a clear one its channel's zero. */
AR_KERNEL void ar_decode_pruned(T_VALUE *output, const uint8_t *stream, const T_VALUE *table,
                                const T_VALUE *zeros, int32_t channels, int32_t run,
                                int32_t count) {
  for (int32_t position = 0; position < count;) {
    for (int32_t channel = 0; channel < channels; channel++) {
      for (int32_t i = 0; i < run; i++, position++) {
        const int is_stored = stream[position >> 3] << (position & 7) & 128;
        output[position] = is_stored ? *table++ : zeros[channel];
      }
    }
  }
}

/* From the top, an entry has a bit that marks a symbol, four bits of length, and then the symbol
 * or the distance to the next table. */
AR_KERNEL void ar_decode_huffman(T_VALUE *output, const uint8_t *stream, const T_ENTRY *table,
                                 uint32_t first_bits, int32_t count) {
  const uint32_t payload_bits = 8 * sizeof(T_ENTRY) - 5;
  uint32_t position = 0;
  for (; count > 0; count--) {
    const T_ENTRY *entry = table + ar_peek_bits(stream, position, first_bits);
    uint32_t bits = first_bits, head;
    while ((head = (uint32_t)*entry >> payload_bits) < 16) {
      position += bits;
      bits = head + 1;
      entry += (*entry - (head << payload_bits)) + ar_peek_bits(stream, position, bits);
    }
    position += AR_MIN(bits, head - 16);
    *output++ = (T_VALUE)*entry;
  }
}
