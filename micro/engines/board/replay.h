/* Included ahead of the model's C to count the instructions of each layer. */
void begin_layer(void);
void end_layer(int layer);
#define MODEL_LAYER_BEGIN(layer) begin_layer()
#define MODEL_LAYER_END(layer) end_layer(layer)
