/** Takes in what the worker sends back: stores it, publishes it, and tells the editor what to ask for again. */
import {
  MessageType,
  ShowMessageNotification,
  type ClientCapabilities,
  type Connection,
} from 'vscode-languageserver/node';
import { shifted, type Change } from '../features/shift';
import { failedView, type FileView } from '../features/view';
import { STATUS, withoutLinks, type FileStatus } from '../protocol/editor';
import type { Finding } from '../protocol/findings';
import { identityOf, LINTER, type Diagnostics } from './diagnostics';
import type { Files, FileState } from './files';
import type { Depth, Outcome } from './worker/messages';

function carried(findings: Finding[], changes: readonly Change[]): Finding[] {
  return findings.flatMap((finding) => {
    const moved = shifted(finding, changes);
    const related = finding.related.flatMap((one) => (one.path === finding.path ? (shifted(one, changes) ?? []) : one));
    return moved ? { ...moved, related, fixes: changes.length > 0 ? [] : finding.fixes } : [];
  });
}

export class Results {
  /** What only a full analysis finds stays in view between two of them, or it would blink at every key. */
  private readonly memory = new WeakMap<FileState, { quick: Set<string>; deep: Finding[] }>();
  private readonly announced = new Set<string>();
  capabilities: ClientCapabilities = {};

  constructor(
    private readonly connection: Connection,
    private readonly files: Files,
    private readonly diagnostics: Diagnostics,
  ) {}

  receive(file: FileState, version: number, depth: Depth, outcome: Outcome<FileView>): void {
    const { uri } = file.document;
    // Diagnostics of older text would be drawn in the wrong places, and a newer analysis is on its way.
    if (outcome.status === 'cancelled' || this.files.get(uri) !== file || version !== file.document.version) return;
    if (outcome.status === 'failed') this.connection.console.error(`${file.path}: ${outcome.stack ?? outcome.reason}`);
    const before = file.stored?.view;
    const view = outcome.status === 'done' ? outcome.answer : failedView(file.path, before, outcome.reason);
    const findings = this.findingsToShow(file, outcome.status === 'done' ? depth : 'full', view.report.findings);
    this.files.store(file, { view, version });
    this.diagnostics.set(LINTER, uri, [...findings, ...this.configurationFindings(view)]);

    const { dialect, target, skipped, kernels } = view.report;
    const assumed = view.regions[0]?.target.assumed ?? false;
    const status: FileStatus = {
      uri,
      version,
      depth,
      dialect,
      target,
      assumed,
      skipped,
      kernels,
      partial: view.partial,
    };
    void this.connection.sendNotification(STATUS, status);
    if (JSON.stringify(before?.hints ?? []) !== JSON.stringify(view.hints)) this.refreshHints();
    if (JSON.stringify(before?.lenses ?? []) !== JSON.stringify(view.lenses)) this.refreshLenses();
  }

  refreshAll(): void {
    this.refreshHints();
    this.refreshLenses();
  }

  refreshLenses(): void {
    if (this.capabilities.workspace?.codeLens?.refreshSupport) this.refresh('workspace/codeLens/refresh');
  }

  private refreshHints(): void {
    if (this.capabilities.workspace?.inlayHint?.refreshSupport) this.refresh('workspace/inlayHint/refresh');
  }

  private refresh(method: string): void {
    this.connection.sendRequest(method).catch((error: unknown) => this.connection.console.warn(String(error)));
  }

  /** A mistake with a place in wavelint.json is underlined there. Any other is announced, once. */
  private configurationFindings({ problems }: FileView): Finding[] {
    return problems.flatMap(({ message, location }) => {
      if (location)
        return { ...location, rule: 'configuration', severity: 'error', message, related: [], fixes: [], kernels: [] };
      if (!this.announced.has(message)) {
        this.announced.add(message);
        void this.connection.sendNotification(ShowMessageNotification.type, {
          type: MessageType.Warning,
          message: withoutLinks(message),
        });
      }
      return [];
    });
  }

  private findingsToShow(file: FileState, depth: Depth, findings: Finding[]): Finding[] {
    const { quick, deep } = this.memory.get(file) ?? { quick: new Set<string>(), deep: [] };
    if (depth === 'full') {
      const own = findings.filter((one) => one.path === file.path);
      this.memory.set(file, { quick, deep: own.filter((one) => !quick.has(identityOf(one))) });
      return findings;
    }
    const found = new Set(findings.map(identityOf));
    const kept = carried(deep, file.changes).filter((one) => !found.has(identityOf(one)));
    this.memory.set(file, { quick: found, deep: kept });
    return [...findings, ...kept];
  }
}
