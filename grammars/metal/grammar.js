/** The Metal Shading Language. Its keywords are ordinary names in CUDA and HIP, so it has a grammar of its own. */
const { cpp, withoutTokenNodes } = require('../common/cpp');
const { words } = require('../common/terms');

const metal = grammar(cpp, {
  name: 'metal',
  rules: {
    qualifier: ($, original) =>
      choice(
        original,
        words('device constant threadgroup thread threadgroup_imageblock ray_data object_data'),
        seq('coherent', '(', $.identifier, ')'),
      ),
    specifier: (_, original) => choice(original, words('kernel vertex fragment')),
  },
});

module.exports = withoutTokenNodes(metal);
