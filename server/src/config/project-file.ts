import { findNodeAtLocation, getNodeValue, parseTree, printParseErrorCode, type ParseError } from 'jsonc-parser';
import type { Location } from '../protocol/findings';
import type { SourceFile } from '../source/file';
import { FORMAT_VERSION, projectSchema, type ProjectInput } from './schema';
import { validate } from './validate';

export const PROJECT_FILE = 'wavelint.json';

/** A mistake in the settings. One in the editor's own settings has no location. */
export interface Problem {
  message: string;
  location?: Location;
}

export interface ProjectFile {
  /** What is right in it. Nothing is taken from a file that does not parse, or that a newer version wrote. */
  input: ProjectInput;
  problems: Problem[];
}

export function readProjectFile(file: SourceFile): ProjectFile {
  const at = ({ offset, length }: { offset: number; length: number }) => file.locateInText(offset, offset + length);
  const refused = (message: string, where: Parameters<typeof at>[0]) => ({
    input: {},
    problems: [{ message, location: at(where) }],
  });
  const errors: ParseError[] = [];
  let tree;
  try {
    tree = parseTree(file.text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch {
    return refused('This is nested too deep to be settings.', { offset: 0, length: 1 });
  }
  if (errors[0]) {
    const words = printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, ' $&');
    return refused(`This is not JSON: ${words.toLowerCase()}.`, errors[0]);
  }
  if (!tree) return { input: {}, problems: [] };
  const version = tree.type === 'object' ? findNodeAtLocation(tree, ['version']) : undefined;
  if (version?.type === 'number' && version.value > FORMAT_VERSION)
    return refused(
      `This file is of format version ${version.value}, and this Wavelint reads version ${FORMAT_VERSION}. Update Wavelint.`,
      version,
    );

  const { value, faults } = validate(projectSchema, getNodeValue(tree));
  const problems = faults.map(({ path, key, message }) => {
    const node = findNodeAtLocation(tree, path) ?? findNodeAtLocation(tree, path.slice(0, -1)) ?? tree;
    return { message, location: at((key && node.parent?.children?.[0]) || node) };
  });
  return { input: value, problems: problems.sort((a, b) => a.location.line - b.location.line) };
}
