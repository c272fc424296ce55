/** `cp.async`, bulk copies and mbarriers. */
import { select } from '../../ir/bits';
import { integer } from '../../ir/integers';
import { type BulkOperation, type MbarrierOperation, type Queue, Unsupported, type Value } from '../../ir/ir';
import { updateOf } from './memory';
import type { Handlers, Statement } from './statement';
import { bitsOfType } from './syntax';

/** Returns whether the statement is a commit or a wait. */
export function commitOrWait(s: Statement, queue: Queue): boolean {
  const { b } = s;
  const all = s.has('wait_all');
  if (all || s.has('commit_group')) b.emit({ kind: 'commit', queue });
  if (all || s.has('wait_group'))
    b.emit({ kind: 'wait', queue, onlyReads: s.has('read') }, [all ? b.word(0) : s.word(0)]);
  return s.among('wait_all', 'commit_group', 'wait_group') !== undefined;
}

/** The fourth operand is how much to read, or whether to read nothing. The rest is zeros. */
function copy(s: Statement): void {
  const { b } = s;
  const bytes = b.immediate(s.read(2, 'u32'));
  const limited = s.operands.length > (s.has('L2::cache_hint') ? 4 : 3);
  const ignores = limited && s.names.find(s.name(3))?.bits === 1;
  const limit = !limited ? undefined : ignores ? select(b, s.word(3), [b.word(0)], [b.word(bytes)])[0] : s.word(3);
  b.copy({ ...s.address(1, 'global'), limit }, s.pointer(0, 'shared')[0]!, bytes, { align: bytes });
}

function bulk(s: Statement): void {
  const { b } = s;
  if (s.parts.some((part) => /^(?:im2col|tile::|cta_group::2|cp_mask)/.test(part))) throw new Unsupported();
  const [toSpace, fromSpace] = s.spaces;
  const tensor = !s.has('tensor') ? undefined : toSpace === 'global' ? 'to' : 'from';
  const signals = !s.has('bulk_group');
  const map = s.operand(tensor === 'to' ? 0 : 1);
  const coordinates = map.kind === 'address' ? map.rest.flatMap((one) => (one.kind === 'list' ? one.items : one)) : [];
  const rest: Value = tensor ? coordinates.flatMap((one) => s.value(one, 's32')) : s.read(2, 'u32');
  const next = tensor ? 2 : 3;
  const reduce: BulkOperation['reduce'] = (element = s.type) => {
    try {
      return { bytes: bitsOfType(element) / 8, update: updateOf(s, element) };
    } catch (error) {
      if (error instanceof Unsupported) return undefined;
      throw error;
    }
  };
  b.emit({ kind: 'bulk', tensor, signals, ...(s.has('reduce') && { reduce }) }, [
    ...s.pointer(1, fromSpace),
    ...s.pointer(0, toSpace),
    ...(signals ? s.pointer(next, 'shared') : b.constant(0, 64)),
    s.has('multicast::cluster') ? s.word(next + 1, 'b16') : b.word(0),
    ...rest,
  ]);
}

/** The state that an arrival gives is the number of its phase. */
function mbarrier(s: Statement): void {
  const { b } = s;
  const zero = b.word(0);
  const emit = (action: MbarrierOperation['action'], at: number, value = zero, bytes = zero, outputs = 0) =>
    b.emit({ kind: 'mbarrier', action }, [...s.pointer(at), value, bytes], outputs);
  const verb = s.parts[1];
  if (verb === 'init') emit('init', 0, s.word(1));
  else if (verb === 'inval') emit('invalidate', 0);
  else if (verb === 'expect_tx') emit('transact', 0, zero, s.word(1));
  else if (verb === 'complete_tx') emit('transact', 0, zero, integer(b, 'sub', 32, [zero], [s.word(1)])[0]);
  else if (verb === 'test_wait' || verb === 'try_wait')
    s.write(emit(s.has('parity') ? 'testParity' : 'test', 1, s.word(2), zero, 1), 'pred');
  else if (verb === 'arrive' || verb === 'arrive_drop') {
    const [given, expects] = [s.operands.length > 2 ? s.word(2) : b.word(1), s.has('expect_tx')];
    s.write([
      ...emit(verb === 'arrive' ? verb : 'drop', 1, expects ? b.word(1) : given, expects ? given : zero, 1),
      zero,
    ]);
  } else throw new Unsupported();
}

export const ASYNCHRONOUS: Handlers = {
  mbarrier,
  cp: (s) => {
    const zero = s.b.word(0);
    if (s.has('prefetch') || commitOrWait(s, s.has('bulk') ? 'bulk' : 'copy')) return;
    if (s.has('bulk')) bulk(s);
    else if (!s.has('mbarrier')) copy(s);
    else
      s.b.emit({ kind: 'mbarrier', action: s.has('noinc') ? 'trackCounted' : 'track' }, [...s.pointer(0), zero, zero]);
  },
};
