// Which of Sigma's categories an event falls in, and what a hit says of it.
import { endpoint } from '../../kinds/endpoints.js';
import type { FileEvent } from '../../kinds/file/event.js';
import type { ReviewEvent } from '../../kinds/list.js';
import { commandLine } from '../../redact/words.js';
import { pathOf } from '../programs.js';
import type { Hit } from '../rule.js';
import type { Entry, Particulars } from './log-sources.js';

const MAKES_OR_WRITES = ['create', 'write', 'open', 'truncate', 'allocate', 'mkdir', 'mknod', 'symlink', 'link'];
const CHANGES = ['chmod', 'chown', 'xattr', 'touch', 'chattr', 'mount'];
const FILE_CATEGORIES = new Map([
  ...MAKES_OR_WRITES.map((action): [string, string[]] => [action, ['file_event']]),
  ...CHANGES.map((action): [string, string[]] => [action, ['file_change']]),
  ['delete', ['file_delete']],
  // Editors and package managers put a file in place by renaming it.
  ['rename', ['file_event', 'file_rename']],
]);

export function categoriesOf(event: ReviewEvent): string[] {
  if (event.kind === 'command') return ['process_creation'];
  if (event.kind === 'file') return FILE_CATEGORIES.get(event.action) ?? [];
  if (event.kind === 'dns') return ['dns_query'];
  if (event.kind !== 'connection' || !('targets' in event)) return [];
  return [event.action === 'connect' || event.action === 'accept' ? 'network_connection' : 'network_listen'];
}

function ofFile(event: FileEvent): Particulars[] {
  const { files, aliases = [] } = event;
  if (files.length < 2) return [pathOf(files[0]), ...aliases].map((path) => ({ path }));
  const [sourcePath, path] = [files[0]!, files.at(-1)!].map(pathOf);
  // The aliases of the two files come in one list. One that leads through a linked folder keeps its file's name.
  const like = (own: string | undefined): (string | undefined)[] => [
    own,
    ...aliases.filter((alias) => own && alias.endsWith(own.slice(own.lastIndexOf('/')))),
  ];
  return like(path).flatMap((to) =>
    like(sourcePath).flatMap((from) => (from === to && to !== path ? [] : { path: to, sourcePath: from })),
  );
}

export function particularsOf(event: ReviewEvent): Particulars[] {
  if (event.kind === 'file') return ofFile(event);
  if (event.kind === 'dns') return event.exchanges.map((lookup) => ({ lookup }));
  if (event.kind !== 'connection' || !('targets' in event)) return [{}];
  return event.targets.map(({ host, ports }) => ({ host, port: ports[0]?.[0] }));
}

export function detailOf({ event, particulars: { path, host, port = 0, lookup } }: Entry): Hit['detail'] {
  if (event.kind === 'command') {
    const { argv } = event;
    return { key: argv.join(' '), say: ({ redactor }) => commandLine(redactor.argv(argv)) };
  }
  const { time, source } = event;
  if (host !== undefined)
    return { key: `${host} ${port}`, say: (describer) => endpoint(host, port, describer.namesAt(time, source)) };
  const text = path ?? lookup?.name;
  return text === undefined ? undefined : { key: text, say: ({ redactor }) => redactor.text(text) };
}
