import { detached } from '../../base/detached.js';

/** A link, a copy, or a folder above one. */
interface Node {
  name: string;
  parent?: Node;
  children?: Map<string, Node>;
  /** What a symbolic link points to. */
  target?: string;
  /** The paths that a copy's content had before. */
  earlier?: string[];
}

interface Place {
  path: string;
  node: Node | undefined;
  /** It ends in a link that was not followed. */
  isLink: boolean;
}

const MAX_NODES = 200_000;
/** The kernel's own limit. */
const MAX_FOLLOWED = 40;
const MERGED_INTO_USR = ['bin', 'sbin', 'lib', 'lib64'];
const PROCESS = /^proc\/[\w-]+(?:\/task\/\d+)?$/;

/** The links that Debian and the kernel make. */
function systemTarget(folder: string[], name: string): string | undefined {
  if (folder.length === 0) return MERGED_INTO_USR.includes(name) ? `/usr/${name}` : undefined;
  if (folder.length === 1) return folder[0] === 'var' && name === 'run' ? '/run' : undefined;
  return name === 'root' && folder.length <= 4 && PROCESS.test(folder.join('/')) ? '/' : undefined;
}

/** The symbolic links and copies that a run has made. An event's own aliases know only the links of its session. */
export class FileTree {
  private readonly root: Node = { name: '' };
  private size = 0;
  /** Each in the order in which they were made. */
  private readonly links = new Set<Node>();
  private readonly copies = new Set<Node>();
  /** Several detectors ask about each event's path. */
  private latest: { given: string; place: Place } | undefined;

  /** Where a path leads. Without `followsLast`, a link at its end is itself what is meant. */
  find(path: string, followsLast: boolean): Place {
    if (this.latest?.given !== path) this.latest = { given: path, place: this.walk(path, false) };
    return followsLast && this.latest.place.isLink ? this.walk(path, true) : this.latest.place;
  }

  addLink(path: string, target: string): void {
    const node = this.nodeAt(path, false);
    node.target = detached(target);
    this.links.add(node);
    this.makeRoom();
  }

  addCopy(path: string, earlier: string[]): void {
    const node = this.nodeAt(path, true);
    node.earlier = earlier;
    this.copies.add(node);
    this.makeRoom();
  }

  removeLink(path: string): void {
    const { node } = this.find(path, false);
    if (node) this.dropLink(node);
  }

  removeCopy(path: string): void {
    const { node } = this.find(path, false);
    if (node) this.dropCopy(node);
  }

  /** A folder takes its files with it. */
  move(from: string, to: string): void {
    const [source, destination] = [this.find(from, false), this.find(to, false)];
    if (`${destination.path}/`.startsWith(source.path.replace(/\/?$/, '/')) || destination.node === this.root) return;
    if (destination.node) this.remove(destination.node);
    const { node } = source;
    if (!node?.parent) return;
    const folder = node.parent!;
    folder.children!.delete(node.name);
    this.latest = undefined;
    const vacant = this.nodeAt(destination.path, false);
    vacant.parent!.children!.set(vacant.name, Object.assign(node, { name: vacant.name, parent: vacant.parent }));
    this.size--;
    this.prune(folder);
  }

  private walk(path: string, followsLast: boolean): Place {
    const rest = path.split('/').reverse();
    const names: string[] = [];
    const nodes: (Node | undefined)[] = [this.root];
    let followed = 0;
    let isPlain = true;
    let isLink = false;
    if (path.startsWith('/')) rest.pop();
    for (let name; (name = rest.pop()) !== undefined;) {
      if (name === '' || name === '.' || name === '..') {
        if (name === '..' && names.pop() !== undefined) nodes.pop();
        isPlain = false;
        continue;
      }
      const node = nodes[names.length]?.children?.get(name);
      const target = node?.target ?? systemTarget(names, name);
      if (target === undefined || (rest.length === 0 && !followsLast) || ++followed > MAX_FOLLOWED) {
        names.push(name);
        nodes.push(node);
        isLink = target !== undefined;
        continue;
      }
      if (target.startsWith('/')) [names.length, nodes.length] = [0, 1];
      rest.push(...target.split('/').reverse());
      isPlain = false;
    }
    return { path: isPlain ? path : `/${names.join('/')}`, node: nodes[names.length], isLink };
  }

  private nodeAt(path: string, followsLast: boolean): Node {
    let node = this.root;
    for (const part of this.find(path, followsLast).path.split('/').filter(Boolean)) {
      const parent = node;
      node = parent.children?.get(part) ?? { name: detached(part), parent };
      if (!parent.children?.has(part)) this.size++;
      (parent.children ??= new Map()).set(node.name, node);
    }
    this.latest = undefined;
    return node;
  }

  /** The oldest copies are forgotten first, and links last: a link can hide a change to the recorder's files. */
  private makeRoom(): void {
    if (this.size <= MAX_NODES) return;
    for (const node of this.copies) if (this.size > MAX_NODES / 2) this.dropCopy(node);
    for (const node of this.links) if (this.size > MAX_NODES * 0.75) this.dropLink(node);
  }

  private dropLink(node: Node): void {
    node.target = undefined;
    this.links.delete(node);
    this.prune(node);
  }

  private dropCopy(node: Node): void {
    node.earlier = undefined;
    this.copies.delete(node);
    this.prune(node);
  }

  /** With all that is below it. */
  private remove(top: Node): void {
    const nodes = [top];
    for (const { children } of nodes) for (const child of children?.values() ?? []) nodes.push(child);
    for (const node of nodes) {
      this.dropLink(node);
      this.dropCopy(node);
    }
  }

  /** Removes a node that holds nothing, and the folders above that held only it. */
  private prune(node: Node): void {
    this.latest = undefined;
    while (node.parent && node.target === undefined && !node.earlier && !node.children?.size) {
      const { parent } = node;
      parent.children!.delete(node.name);
      node.parent = undefined;
      this.size--;
      node = parent;
    }
  }
}
