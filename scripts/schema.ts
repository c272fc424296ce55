// Writes the JSON schema of wavelint.json from the one that the program checks it with.
import { writeFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { z } from 'zod';
import { projectSchema } from '../server/src/config/schema';
import { shippedFile } from '../server/src/shipped';

const filepath = shippedFile('schemas/wavelint.schema.json');
const schema = {
  ...z.toJSONSchema(projectSchema, { io: 'input', target: 'draft-7' }),
  title: 'wavelint.json',
  // VS Code's own keywords.
  allowComments: true,
  allowTrailingCommas: true,
};
writeFileSync(filepath, await format(JSON.stringify(schema), { ...(await resolveConfig(filepath)), filepath }));
