/** Lays a routine's blocks out so that lanes which have parted meet again as early as they can. */
import type { BasicBlock, Label } from './ir';

/** The nodes that `roots` lead to, each after all that it leads to, cycles apart. */
export function postOrder<Node>(roots: Iterable<Node>, next: (node: Node) => readonly Node[], seen = new Set<Node>()) {
  const order: Node[] = [];
  const path: { node: Node; left: Node[] }[] = [];
  const visit = (node: Node) => {
    if (seen.has(node)) return;
    seen.add(node);
    path.push({ node, left: [...next(node)] });
  };
  for (const root of roots) {
    visit(root);
    for (let top; (top = path.at(-1));) {
      if (top.left.length > 0) visit(top.left.pop()!);
      else order.push(path.pop()!.node);
    }
  }
  return order;
}

/** The loops and lone blocks among `labels`, each before those that it leads to, and each with its way in first. */
function components(labels: Label[], blocks: BasicBlock[]): Label[][] {
  const before = new Map(labels.map((label): [Label, Label[]] => [label, []]));
  const after = (label: Label) => blocks[label]!.ending.targets.filter((target) => before.has(target));
  for (const label of labels) for (const target of after(label)) before.get(target)!.push(label);
  const seen = new Set<Label>();
  return postOrder(labels, after)
    .reverse()
    .map((label) => postOrder([label], (one) => before.get(one)!, seen).reverse())
    .filter((component) => component.length > 0);
}

/**
 * Each block comes before those that it leads to, and a loop's exits after all of it. A loop's back edges go through
 * one last block, where lanes that `continue` wait for the rest. Blocks that nothing reaches are dropped.
 */
export function inMeetingOrder(given: BasicBlock[]): BasicBlock[] {
  const blocks = [...given];
  const onward = (label: Label) => {
    for (let hops = 0; hops < 8 && blocks[label]!.instructions.length === 0; hops++) {
      const { kind, targets } = blocks[label]!.ending;
      if (kind === 'jump') label = targets[0]!;
    }
    return label;
  };
  for (const { ending } of blocks) ending.targets = ending.targets.map(onward);

  const order: Label[] = [];
  const lay = (labels: Label[]) => {
    for (const component of components(labels, blocks)) {
      const head = component[0]!;
      const back = component.map((label) => blocks[label]!.ending).filter(({ targets }) => targets.includes(head));
      if (back.length === 0) {
        order.push(head);
        continue;
      }
      const ending = { kind: 'jump' as const, inputs: [], targets: [head], site: back[0]!.site };
      const latch = blocks.push({ instructions: [], ending }) - 1;
      for (const one of back) one.targets = one.targets.map((target) => (target === head ? latch : target));
      lay(component);
      order.push(latch);
    }
  };
  lay(postOrder([0], (label) => blocks[label]!.ending.targets).reverse());

  const positions = new Map(order.map((label, position) => [label, position]));
  return order.map((label) => {
    const { instructions, ending } = blocks[label]!;
    return { instructions, ending: { ...ending, targets: ending.targets.map((target) => positions.get(target)!) } };
  });
}
