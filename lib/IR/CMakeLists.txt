heddle_layer(IR USES Target)
