/** SARIF 2.1.0, for code scanning in CI. */
import { isAbsolute, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import manifest from '../../../package.json';
import type { FileReport, Finding, Fix, Location, Severity } from '../protocol/findings';
import { renderRulePage } from '../rules/pages';
import { RULES } from '../rules/registry';

const LEVELS: Record<Severity, string> = { error: 'error', warning: 'warning', information: 'note' };
const ROOT = 'SRCROOT';

function artifactOf(path: string) {
  if (isAbsolute(path)) return { uri: pathToFileURL(path).href };
  return { uri: path.split('/').map(encodeURIComponent).join('/'), uriBaseId: ROOT };
}

function regionOf({ line, column, endLine, endColumn }: Location) {
  return { startLine: line, startColumn: column, endLine, endColumn };
}

function placeOf(location: Location) {
  return { physicalLocation: { artifactLocation: artifactOf(location.path), region: regionOf(location) } };
}

/** In a message `[a](1)` would be a link, and `tile[i](j)` is not one. */
function messageOf(text: string) {
  return { text: text.replace(/\[([^[\]]*)\](?=\()/g, '\\[$1\\]') };
}

function fixOf({ title, safe, edits }: Fix) {
  const artifactChanges = [...new Set(edits.map(({ path }) => path))].map((path) => ({
    artifactLocation: artifactOf(path),
    replacements: edits
      .filter((edit) => edit.path === path)
      .map((edit) => ({ deletedRegion: regionOf(edit), insertedContent: { text: edit.text } })),
  }));
  return { description: messageOf(title), artifactChanges, properties: { safe } };
}

function resultOf(finding: Finding) {
  return {
    ruleId: finding.rule,
    ruleIndex: RULES.findIndex(({ id }) => id === finding.rule),
    level: LEVELS[finding.severity],
    message: messageOf(finding.message),
    locations: [placeOf(finding)],
    relatedLocations: finding.related.map((one, id) => ({ id, ...placeOf(one), message: messageOf(one.message) })),
    fixes: finding.fixes.filter(({ edits }) => edits.length).map(fixOf),
  };
}

function notificationsOf({ path, skipped, kernels }: FileReport) {
  const whole = [{ physicalLocation: { artifactLocation: artifactOf(path) } }];
  if (skipped) return [{ level: 'error', message: messageOf(`Not checked, because ${skipped}.`), locations: whole }];
  return kernels
    .filter(({ checked }) => checked === 'partial')
    .map((kernel) => ({
      level: 'note',
      message: messageOf(`${kernel.name} is only partly checked: ${kernel.reasons.join('; ')}`),
      locations: [placeOf(kernel)],
    }));
}

/** Relative paths count from the current folder. */
export function sarifLog(reports: readonly FileReport[]): object {
  const rules = RULES.map((rule) => ({
    id: rule.id,
    shortDescription: { text: rule.summary },
    help: { text: rule.summary, markdown: renderRulePage(rule) },
    defaultConfiguration: { level: LEVELS[rule.severity] },
  }));
  const invocation = {
    executionSuccessful: reports.every(({ skipped }) => !skipped),
    toolExecutionNotifications: reports.flatMap(notificationsOf),
  };
  const run = {
    tool: { driver: { name: manifest.displayName, version: manifest.version, rules } },
    originalUriBaseIds: { [ROOT]: { uri: pathToFileURL(process.cwd() + sep).href } },
    columnKind: 'utf16CodeUnits',
    invocations: [invocation],
    results: reports.flatMap(({ findings }) => findings.map(resultOf)),
  };
  return { version: '2.1.0', runs: [run] };
}
