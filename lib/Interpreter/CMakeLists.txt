heddle_layer(Interpreter USES IR Runtime)
