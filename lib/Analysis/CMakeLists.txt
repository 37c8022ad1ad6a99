heddle_layer(Analysis USES IR)
