// The kernels of Suites/Simulation.cpp, in ISPC.

export void ray_boxes(uniform const float origins[], uniform const float inverses[],
                      uniform const int32 nodes[], uniform const float boxes[],
                      uniform float lengths[], uniform int n) {
  foreach (i = 0 ... n) {
    float enter = 0, leave = 100;
    for (uniform int axis = 0; axis < 3; ++axis) {
      float origin = origins[axis * n + i], inverse = inverses[axis * n + i];
      float low = (boxes[nodes[i] * 6 + axis] - origin) * inverse;
      float high = (boxes[nodes[i] * 6 + axis + 3] - origin) * inverse;
      enter = max(enter, min(low, high));
      leave = min(leave, max(low, high));
    }
    lengths[i] = max(leave - enter, 0.0f);
  }
}
