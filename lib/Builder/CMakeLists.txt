heddle_layer(Builder USES Analysis)
