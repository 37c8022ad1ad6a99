heddle_layer(Support)
