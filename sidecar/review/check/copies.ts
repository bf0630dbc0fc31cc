import { posix } from 'node:path';
import { detached } from '../../base/detached.js';
import { dropOlderHalf } from '../analysis/bounded.js';
import { FileTree } from './file-tree.js';

/** Of a longer chain, the first few and the last few are kept. */
const MAX_EARLIER = 8;
const MAX_LINK_NAMES = 100_000;
const IN_MEMORY = '/memfd:';

export const isDescriptor = (path: string): boolean => /^\/(?:proc\/\w+|dev)\/fd\/\d+$/.test(path);

const shortened = (history: string[]): string[] =>
  history.toSpliced(MAX_EARLIER / 2, Math.max(0, history.length - MAX_EARLIER));

/** Where links lead, and the paths that each file had before it was copied, moved or linked, over all of a run. */
export class Copies {
  private readonly tree = new FileTree();
  /** By its last name, the path of a link. */
  private readonly linkPaths = new Map<string, string>();
  /** Of what was last copied to a descriptor. That is how a shell's tools fill a file in memory. */
  private inMemory: string[] = [];

  /** The path without links in its folders, and then where it leads if it is a link itself. */
  resolve(path: string): [own: string, followed: string] {
    if (!path.startsWith('/')) return [path, path];
    return [this.tree.find(path, false).path, this.tree.find(path, true).path];
  }

  /** Where a name leads whose folder may be unknown. */
  resolveName(name: string): string {
    return this.resolve(name.startsWith('/') ? name : (this.linkPaths.get(posix.basename(name)) ?? name))[1];
  }

  /** The paths that lead to a file's content, from the first to this one. */
  historyOf(path: string): string[] {
    if (path.startsWith(IN_MEMORY)) return [...this.inMemory, `/${path.slice(IN_MEMORY.length)}`, path];
    if (!this.tree.find(path, false).node) return [path];
    const { path: followed, node } = this.tree.find(path, true);
    return [...(node?.earlier ?? [followed]).filter((one) => one !== path), path];
  }

  copy(from: string, to: string): void {
    if (isDescriptor(to)) this.inMemory = shortened(this.historyOf(from));
    else this.keep(this.historyOf(from), to);
  }

  move(from: string, to: string): void {
    const [history, target] = [this.historyOf(from), this.targetOf(from)];
    this.tree.move(from, to);
    if (target === undefined) this.keep(history, to);
    else this.symlink(target, to);
  }

  hardLink(from: string, to: string): void {
    const target = this.targetOf(from);
    if (target === undefined) this.copy(from, to);
    else this.symlink(target, to);
  }

  symlink(target: string, path: string): void {
    this.tree.addLink(path, target);
    const kept = detached(path);
    dropOlderHalf(this.linkPaths.set(posix.basename(kept), kept), MAX_LINK_NAMES);
  }

  /** A copy stays known, since it may still be run through a descriptor. */
  delete(path: string): void {
    this.tree.removeLink(path);
  }

  /** A new file has taken this path. */
  forget(path: string): void {
    this.tree.removeCopy(path);
  }

  private targetOf(path: string): string | undefined {
    return this.tree.find(path, false).node?.target;
  }

  private keep(history: string[], path: string): void {
    const kept = shortened(history);
    this.tree.addCopy(path, kept.with(-1, detached(kept.at(-1)!)));
  }
}
