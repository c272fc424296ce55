/** CUDA and HIP, whose syntax is the same. */
const { cpp, withoutTokenNodes } = require('../common/cpp');
const { words, list1 } = require('../common/terms');

const cuda = grammar(cpp, {
  name: 'cuda',
  rules: {
    specifier: (_, original) =>
      choice(original, words('__global__ __device__ __host__ __shared__ __constant__ __managed__ __grid_constant__')),
    _attribute_keyword: (_, original) =>
      choice(original, words('__launch_bounds__ __cluster_dims__ __maxnreg__ __block_size__')),
    call: ($, original) => choice(original, prec(21, seq($._expression, $.launch, $.arguments))),
    launch: ($) => seq('⋘', list1($._item), '⋙'),
  },
});

module.exports = withoutTokenNodes(cuda);
