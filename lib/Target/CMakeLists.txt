heddle_layer(Target USES Support)
