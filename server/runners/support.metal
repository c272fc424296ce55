// The kernels that timing needs on Metal; support.cu explains them.

kernel void wavelint_evict(device unsigned long* zeros [[buffer(0)]], constant unsigned long& threads [[buffer(1)]],
                           unsigned int id [[thread_position_in_grid]]) {
  unsigned long bits = 0;
  for (int i = 0; i < 8; i++) bits |= zeros[i * threads + id];
  if (bits) zeros[id] = 0;
}

kernel void wavelint_empty() {}
