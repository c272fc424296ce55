// Writes the extension's settings into package.json, from the schema that wavelint.json is held against.
// With --check it only says whether they are up to date.
import { readFileSync, writeFileSync } from 'node:fs';
import { z } from 'zod';
import { settingsSchema } from '../server/src/config/schema';
import { shippedFile } from '../server/src/shipped';

type Property = {
  description?: string;
  default?: unknown;
  properties?: Record<string, Property>;
  [key: string]: unknown;
};

/** These name programs and their arguments, so an untrusted workspace may not set them. */
const GROUPS = ['compile', 'run'];
const shown = (description: string): Property => ({ type: 'boolean', default: true, description });

/** The settings page shows a default for everything, and would show 0 or an unticked box where none is given. */
function setting({ description, ...property }: Property): Property {
  const either = Array.isArray(property.anyOf) ? (property.anyOf as Property[]) : undefined;
  const onByDefault = property.type === 'boolean' && description?.includes('On by default');
  const optional = property.type === 'number' || property.type === 'integer';
  return {
    ...property,
    ...(onByDefault && { default: true }),
    ...(optional && { type: [property.type, 'null'], default: null }),
    ...(either && { anyOf: [...either, { type: 'null' }], default: null }),
    ...(Array.isArray(property.enum) && { enum: ['', ...property.enum], default: '' }),
    markdownDescription: description,
    scope: 'resource',
  };
}

const schema = z.toJSONSchema(settingsSchema, { io: 'input' }) as { properties: Record<string, Property> };
const all: Record<string, Property> = {
  ...schema.properties,
  'hints.waits': shown('Show after each wait what it retires and what stays in flight.'),
  'hints.sharedMemory': shown("Show the bytes of each shared array, and each kernel's total against the limit."),
  lenses: shown('Show Run, Run on CPU and Compile above each kernel.'),
};
const properties = Object.fromEntries(
  Object.entries(all).flatMap(([name, property]) =>
    GROUPS.includes(name)
      ? Object.entries(property.properties!).map(([inner, one]) => [`wavelint.${name}.${inner}`, setting(one)])
      : [[`wavelint.${name}`, setting(property)]],
  ),
);

const path = shippedFile('package.json');
const before = readFileSync(path, 'utf8');
const manifest = JSON.parse(before);
manifest.contributes.configuration.properties = properties;
manifest.capabilities.untrustedWorkspaces.restrictedConfigurations = Object.keys(properties).filter((key) =>
  GROUPS.includes(key.split('.')[1]!),
);
const after = `${JSON.stringify(manifest, null, 2)}\n`;
if (!process.argv.includes('--check')) writeFileSync(path, after);
else if (after !== before) {
  console.error('The settings in package.json are out of date. Run `npm run settings`.');
  process.exit(1);
}
