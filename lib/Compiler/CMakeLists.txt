heddle_layer(Compiler USES Backends Builder Interpreter Transforms)
