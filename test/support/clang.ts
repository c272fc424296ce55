/** Puts the preprocessor's output beside clang's. */
import { spawnSync } from 'node:child_process';
import { posix } from 'node:path';
import { Lexer } from '../../server/src/source/lexer';
import type { Preprocessed } from '../../server/src/source/preprocess/preprocessor';

function tokensOf(text: string): string[] {
  const tokens: string[] = [];
  // `__FILE__` keeps the `..` of an include in clang.
  for (const lexer = new Lexer(text); lexer.next();)
    tokens.push(lexer.text.startsWith('"/') ? posix.normalize(lexer.text) : lexer.text);
  return tokens;
}

export function ourTokens({ chunks }: Preprocessed): string[] {
  return chunks.flatMap(({ text }) => tokensOf(text));
}

/** `failedLines` are those of the main file on which clang reported an error. */
export function clangTokens(clang: string, args: string[], input?: string) {
  const flags = ['-E', '-P', '-x', 'c++', '-std=gnu++20', '-undef', '-nostdinc', '-w', '-ferror-limit=0'];
  const { stdout, stderr, error } = spawnSync(clang, [...flags, ...args], {
    input,
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  });
  if (error) throw error;
  const failedLines = [...stderr.matchAll(/^<stdin>:(\d+):\d+: (?:fatal )?error/gm)].map(([, line]) => Number(line));
  return { tokens: tokensOf(stdout.replace(/^[ \t]*#\s*pragma\b.*/gm, '')), failedLines, stderr };
}
