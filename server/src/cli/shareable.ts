/** A run's JSON and CSV are kept by CI and passed around, so they hold no secret and no path of this machine. */
import { homedir } from 'node:os';
import { dirname, isAbsolute, relative, sep } from 'node:path';
import { quote, split } from 'shlex';
import type { RunReport } from '../protocol/run';

const fromHere = (path: string) =>
  isAbsolute(path) ? relative(process.cwd(), path).split(sep).join('/') || '.' : path;

function withoutSecrets(command: string): string {
  const words = split(command).map((word, at, all) => {
    if (all[at - 1] === '--launcher') return '...';
    return all[at - 1] === '--define' ? word.replace(/=[^]*/, '=...') : fromHere(word);
  });
  return words.map((word) => quote(word)).join(' ');
}

export function shareable(report: RunReport): RunReport {
  const folders = [dirname(report.path), process.cwd(), homedir()].filter((folder) => dirname(folder) !== folder);
  const inWords = (text: string) =>
    folders
      .toSorted((a, b) => b.length - a.length)
      .reduce((rest, folder) => rest.replaceAll(folder + sep, () => `${fromHere(folder)}/`.replace(/^\.\//, '')), text);
  return JSON.parse(JSON.stringify(report), (key, value: unknown) => {
    if (typeof value !== 'string' || key === 'output') return value;
    return key === 'command' ? withoutSecrets(value) : key === 'path' ? fromHere(value) : inWords(value);
  }) as RunReport;
}
