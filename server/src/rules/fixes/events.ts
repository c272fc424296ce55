/** Waits for Metal's copy events, in the spelling that the copy uses. */
import type { Fix } from '../../protocol/findings';
import type { Operation, Shortfall } from '../../trace/hazards';
import type { Site } from '../../trace/sites';
import { nameOf, type NodeOf } from '../outline';
import type { Subject } from '../subject';
import { framesOf, stepsOf, type StatementStep } from '../trails';
import { editorOf, fixOf } from './editor';

/** Waits straight after the copy, the one place that the issuing SIMD-group is sure to reach with the event in scope. */
export function waitForEvent(subject: Subject, { site }: Operation, neverRetired: boolean): Fix | undefined {
  const step = stepsOf(site).findLast((one) => one.statement && waitAfter(subject, one as StatementStep, site));
  const wait = step && waitAfter(subject, step as StatementStep, site);
  // Nothing specifies a second wait on one event.
  return wait ? fixOf('Wait for the copy', neverRetired, subject.once(editorOf).after(step.at, wait)) : undefined;
}

function waitAfter(subject: Subject, { statement }: StatementStep, site: Site): string | undefined {
  const editor = subject.once(editorOf);
  const issues = (call: NodeOf<'call'>) =>
    framesOf(site).some(({ piece, start }) => piece === call.at.piece && start === call.at.start);
  const expression = statement.kind === 'expression' ? statement.expression : undefined;
  if (
    expression?.kind === 'call' &&
    expression.callee.kind === 'member' &&
    nameOf(expression.callee) === 'async_copy'
  ) {
    const event = editor.typed(expression.callee.object.at);
    return event && (expression.callee.arrow ? `${event}->wait(1, ${event});` : `${event}.wait(1, &${event});`);
  }
  const declared = statement.kind === 'declarations' ? statement.declarations.at(-1) : undefined;
  const [event, call] =
    expression?.kind === 'assign'
      ? [editor.typed(expression.left.at), expression.right]
      : declared?.kind === 'variable'
        ? [declared.name, declared.value]
        : [];
  if (!event || call?.kind !== 'call' || !issues(call)) return undefined;
  const { functions } = subject.outline;
  const callee = functions.find((one) => nameOf(one) === nameOf(call.callee));
  const returned = callee && subject.outline.underlying(callee.returns);
  const future = returned ? nameOf(returned) === 'simdgroup_future' : nameOf(call.callee) === 'simdgroup_async_copy';
  if (future) return `${event}.wait();`;
  const wait = functions.find(({ label }) => label?.value.includes('air.wait_simdgroup_events'));
  const raw = returned?.kind === 'pointerType';
  return wait && raw ? `${nameOf(wait)}(1, &${event});` : undefined;
}

/** Makes `wait(n, events)` reach the `events[i]` that the copy signals. */
export function waitForMoreEvents(subject: Subject, { site }: Operation, { wait }: Shortfall): Fix | undefined {
  const { outline } = subject;
  const calls = (one: Site) => framesOf(one).flatMap((frame) => outline.callAt(frame) ?? []);
  for (const { callee } of calls(site)) {
    if (callee.kind !== 'member' || callee.object.kind !== 'index') continue;
    const { object, index } = callee.object;
    const call = wait && calls(wait).find(({ args }) => args[1]?.kind === 'name' && nameOf(args[1]) === nameOf(object));
    const [count, last] = [call?.args[0], outline.literal(index)];
    if (count?.kind !== 'integer' || last !== Number(count.value)) continue;
    return fixOf(`Wait for ${last + 1} events`, true, subject.once(editorOf).replace(count.at, String(last + 1)));
  }
  return undefined;
}
