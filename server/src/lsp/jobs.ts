/** The one gate for requests that may start programs: it checks trust, and carries progress and cancellation. */
import {
  LSPErrorCodes,
  MessageType,
  ResponseError,
  ShowMessageNotification,
  type CancellationToken,
  type Connection,
  type ProgressToken,
  type WorkDoneProgressReporter,
} from 'vscode-languageserver/node';
import type { KernelRequest } from '../protocol/editor';
import type { Job } from './context';

const UNTRUSTED =
  'Wavelint starts no program in an untrusted workspace. Trust it; or, outside VS Code, set the initialization option `trusted` to true.';

type LensHandler = (request: KernelRequest, job: Job) => Promise<string>;

export class Jobs {
  private readonly running = new Set<AbortController>();
  private readonly lensCommands = new Map<string, { title: string; handler: LensHandler }>();

  constructor(
    private readonly connection: Connection,
    private readonly trusted: () => boolean,
  ) {
    connection.onExecuteCommand(async ({ command, arguments: args }, token) => {
      const found = this.lensCommands.get(command);
      if (!found) throw new ResponseError(LSPErrorCodes.RequestFailed, `There is no command "${command}".`);
      const reporter = await connection.window.createWorkDoneProgress();
      const message = await this.run(found.title, reporter, token, (job) => found.handler(args?.[0], job));
      void connection.sendNotification(ShowMessageNotification.type, { type: MessageType.Info, message });
      return message;
    });
  }

  commands(): string[] {
    return [...this.lensCommands.keys()];
  }

  onLensCommand(command: string, title: string, handler: LensHandler): void {
    this.lensCommands.set(command, { title, handler });
  }

  onJob<P, R>(method: string, title: string, handler: (params: P, job: Job) => Promise<R>): void {
    this.connection.onRequest<unknown, void>(
      method,
      (params: P & { workDoneToken?: ProgressToken }, token: CancellationToken) => {
        const reporter = this.connection.window.attachWorkDoneProgress(params?.workDoneToken);
        return this.run(title, reporter, token, (job) => handler(params, job));
      },
    );
  }

  abortAll(): void {
    for (const controller of this.running) controller.abort();
  }

  private async run<R>(
    title: string,
    reporter: WorkDoneProgressReporter,
    token: CancellationToken,
    work: (job: Job) => Promise<R>,
  ): Promise<R> {
    if (!this.trusted()) throw new ResponseError(LSPErrorCodes.RequestFailed, UNTRUSTED);
    const controller = new AbortController();
    const listener = token.onCancellationRequested(() => controller.abort());
    this.running.add(controller);
    reporter.begin(title);
    try {
      return await work({ signal: controller.signal, progress: (message) => reporter.report(message) });
    } catch (error) {
      if (controller.signal.aborted) throw new ResponseError(LSPErrorCodes.RequestCancelled, 'Cancelled.');
      throw new ResponseError(LSPErrorCodes.RequestFailed, error instanceof Error ? error.message : String(error));
    } finally {
      reporter.done();
      listener.dispose();
      this.running.delete(controller);
    }
  }
}
