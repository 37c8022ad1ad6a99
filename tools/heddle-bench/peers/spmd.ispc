// The kernels of Kernels.cpp and Variety.cpp, and some of the tutorial's, in ISPC.

export void add(uniform const float a[], uniform const float b[], uniform float c[],
                uniform int n) {
  foreach (i = 0 ... n) c[i] = a[i] + b[i];
}

export void escape_time(uniform float c_re, uniform float c_im, uniform int32 steps[],
                        uniform int rows, uniform int cols) {
  for (uniform int row = 0; row < rows; ++row)
    foreach (col = 0 ... cols) {
      float re = 2 * ((uniform float)row / cols - 1), im = 2 * ((float)col / cols - 0.5f);
      int32 n = 0;
      while (and(re * re + im * im < 400, n < 50)) {
        float next_re = re * re - im * im + c_re;
        im = 2 * re * im + c_im;
        re = next_re;
        ++n;
      }
      steps[row * cols + col] = n;
    }
}

export void collatz(uniform int32 steps[], uniform int n) {
  foreach (start = 0 ... n) {
    int32 taken = 0;
    for (int64 term = start; term > 1; ++taken)
      term = select((term & 1) == 1, 3 * term + 1, term >> 1);
    steps[start] = taken;
  }
}

export void binary_search(uniform const float sorted[], uniform int n, uniform const float keys[],
                          uniform int32 places[], uniform int m) {
  foreach (k = 0 ... m) {
    float key = keys[k];
    int32 first = 0, last = n;
    while (first < last) {
      int32 middle = first + ((last - first) >> 1);
      if (sorted[middle] < key)
        first = middle + 1;
      else
        last = middle;
    }
    places[k] = first;
  }
}

export void row_maximum(uniform const float a[], uniform float maxima[], uniform int rows,
                        uniform int cols) {
  for (uniform int row = 0; row < rows; ++row) {
    float most = floatbits(0xff800000);
    foreach (col = 0 ... cols) most = max(most, a[row * cols + col]);
    maxima[row] = reduce_max(most);
  }
}

export void tree_sum(uniform const float values[], uniform float sums[], uniform int blocks) {
  for (uniform int block = 0; block < blocks; ++block, values += 256) {
    uniform float partial[128];
    foreach (t = 0 ... 128) partial[t] = values[t] + values[t + 128];
    for (uniform int reach = 64; reach > 0; reach /= 2)
      foreach (t = 0 ... reach) partial[t] += partial[t + reach];
    sums[block] = partial[0];
  }
}

export void softmax(uniform const float x[], uniform float y[], uniform int rows, uniform int cols) {
  for (uniform int row = 0; row < rows; ++row, x += cols, y += cols) {
    float greatest = floatbits(0xff800000), sum = 0;
    foreach (col = 0 ... cols) greatest = max(greatest, x[col]);
    uniform float most = reduce_max(greatest);
    foreach (col = 0 ... cols) {
      float power = exp(x[col] - most);
      y[col] = power;
      sum += power;
    }
    uniform float scale = 1 / reduce_add(sum);
    foreach (col = 0 ... cols) y[col] *= scale;
  }
}

export void clamp_halves(uniform const int16 x[], uniform int16 y[], uniform int n) {
  foreach (i = 0 ... n) y[i] = float_to_half(clamp(half_to_float(x[i]), 0.25f, 0.5f));
}

export void hash_probe(uniform const unsigned int32 keys[], uniform const int32 values[],
                       uniform int slots, uniform const unsigned int32 sought[],
                       uniform int32 found[], uniform int n) {
  uniform unsigned int32 last = slots - 1;
  foreach (i = 0 ... n) {
    unsigned int32 key = sought[i];
    unsigned int32 slot = (key * 2654435761u >> 8) & last;
    unsigned int32 held = keys[slot];
    while (and(held != key, held != 0)) {
      slot = (slot + 1) & last;
      held = keys[slot];
    }
    int32 value = -1;
    if (held == key) value = values[slot];
    found[i] = value;
  }
}

export void ray_march(uniform int32 steps[], uniform int rows, uniform int cols) {
  for (uniform int row = 0; row < rows; ++row)
    foreach (col = 0 ... cols) {
      float right = (float)col / cols - 0.5f, up = 0.25f - (uniform float)row / cols;
      float ahead = 1 / sqrt(right * right + up * up + 1), depth = 0;
      int32 n = 0;
      for (; n < 64; ++n) {
        float x = depth * ahead * right, y = depth * ahead * up + 2, z = depth * ahead;
        float dx = x - 4 * floor(x * 0.25f) - 2, dy = y - 1, dz = z - 4 * floor(z * 0.25f) - 2;
        float gap = min(y, sqrt(dx * dx + dy * dy + dz * dz) - 1);
        if (or(gap < 0.01f, depth > 60)) break;
        depth += gap;
      }
      steps[row * cols + col] = n;
    }
}

export void stencil(uniform const float box[], uniform float laplacian[], uniform int planes,
                    uniform int rows, uniform int cols) {
  uniform int row = cols + 2, plane = (rows + 2) * (cols + 2);
  for (uniform int z = 1; z <= planes; ++z)
    for (uniform int y = 1; y <= rows; ++y, laplacian += cols) {
      const uniform float *uniform u = box + z * plane + y * row + 1;
      foreach (x = 0 ... cols)
        laplacian[x] =
            u[x - plane] + u[x + plane] + u[x - row] + u[x + row] + u[x - 1] + u[x + 1] - 6 * u[x];
    }
}

// A partner is in the same vector or in the same lane of another, so there is no gather.
export void bitonic_sort(uniform const int32 values[], uniform int32 sorted[], uniform int blocks) {
  for (uniform int block = 0; block < blocks; ++block, values += 256, sorted += 256) {
    uniform int32 held[2][256];
    uniform int from = 0;
    foreach (t = 0 ... 256) held[0][t] = values[t];
    for (uniform int run = 2; run <= 256; run *= 2)
      for (uniform int gap = run / 2; gap > 0; gap /= 2, from ^= 1)
        for (uniform int first = 0; first < 256; first += programCount) {
          int t = first + programIndex;
          int32 own = held[from][t], other;
          if (gap < programCount)
            other = shuffle(own, programIndex ^ gap);
          else
            other = held[from][(first ^ gap) + programIndex];
          bool keeps_less = ((t & gap) == 0) == ((t & run) == 0);
          held[from ^ 1][t] = select(keeps_less, min(own, other), max(own, other));
        }
    foreach (t = 0 ... 256) sorted[t] = held[from][t];
  }
}

// Each lane has counts of its own.
export void histogram(uniform const unsigned int8 bytes[], uniform int n, uniform int32 counts[]) {
  int32 own[256];
  for (uniform int bin = 0; bin < 256; ++bin) own[bin] = 0;
  foreach (i = 0 ... n) ++own[bytes[i]];
  for (uniform int bin = 0; bin < 256; ++bin) counts[bin] = reduce_add(own[bin]);
}

export void jacobi(uniform float tolerance, uniform int32 limit, uniform float plates[],
                   uniform int rows, uniform int cols, uniform int32 sweeps[]) {
  uniform float change = floatbits(0x7f800000);
  uniform int32 done = 0;
  for (; change > tolerance && done < limit; ++done) {
    const uniform float *uniform from = plates + done % 2 * rows * cols;
    uniform float *uniform to = plates + (done + 1) % 2 * rows * cols;
    float most = 0;
    for (uniform int row = 1; row < rows - 1; ++row)
      foreach (i = row * cols + 1 ... (row + 1) * cols - 1) {
        float mean = (from[i - cols] + from[i + cols] + from[i - 1] + from[i + 1]) * 0.25f;
        most = max(most, abs(mean - from[i]));
        to[i] = mean;
      }
    change = reduce_max(most);
  }
  sweeps[0] = done;
}

export void prefix_sum(uniform const int32 values[], uniform int32 sums[], uniform int n) {
  uniform int32 before = 0;
  foreach (i = 0 ... n) {
    int32 sum = before + exclusive_scan_add(values[i]) + values[i];
    sums[i] = sum;
    before = extract(sum, programCount - 1);
  }
}

export void argmax(uniform const float values[], uniform int n, uniform int64 place[]) {
  float best = floatbits(0xff800000);
  int32 at = programIndex;
  foreach (i = 0 ... n) {
    bool wins = values[i] > best;
    best = select(wins, values[i], best);
    at = select(wins, i, at);
  }
  place[0] = reduce_min(select(best == reduce_max(best), at, n));
}
