/* A pool's window, which slides over an NHWC image. _y counts rows and _x columns. */
typedef struct {
  int32_t batches;
  int32_t input_y;
  int32_t input_x;
  int32_t input_channels;
  int32_t output_y;
  int32_t output_x;
  int32_t filter_y;
  int32_t filter_x;
  int32_t stride_y;
  int32_t stride_x;
  int32_t padding_y;
  int32_t padding_x;
} ar_window;

/* The part of a window's geometry that differs between the bands of one streamed layer. */
typedef struct {
  int32_t batches;
  int32_t input;
  int32_t output;
  int32_t padding;
} ar_rows;
