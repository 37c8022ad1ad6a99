heddle_layer(Transforms USES Analysis)
