import type { Redacted } from '../../redact/redacted.js';
import { code, own, plural, words } from '../../redact/words.js';
import type { Describe } from '../describer.js';
import { describeTargets, endpoint, NO_NAMES, targetsJson, type NameOf } from '../endpoints.js';
import type { ConnectionEvent } from './find.js';

function textOf(event: Extract<ConnectionEvent, { targets: unknown }>, nameOf: NameOf): Redacted {
  const { targets, count } = event;
  const [port] = targets[0]?.ports[0] ?? [];
  const action = own(event.syscall?.startsWith('send') ? 'send to' : event.action);
  if (count !== undefined) {
    const verb = event.action === 'accept' ? words`accept ${endpoint(event.client, 0, nameOf)} on` : action;
    return words`${verb} ${describeTargets(targets, nameOf)}, ${plural(count, 'call')}`;
  }
  if (event.action === 'accept')
    return words`accept ${endpoint(event.client, event.clientPort, nameOf)}${port ? words` on port ${port}` : own('')}`;
  if (event.action !== 'listen') return words`${action} ${describeTargets(targets, nameOf)}`;
  return words`listen on ${port ? describeTargets(targets, nameOf) : own('a port that the kernel chose')}`;
}

export const describeConnection: Describe<ConnectionEvent> = (event, describer) => {
  if (event.action === 'open') return describer.call(event, { text: words`open a ${own(event.socket)} socket` });
  if (event.action === 'unix') {
    const path = describer.text(event.path);
    const text = words`${describer.term(event.syscall ?? '')} ${path}`;
    return describer.call(event, { text, fields: { paths: [path] } });
  }
  const client = event.action === 'accept' ? code(event.client) : undefined;
  const names = describer.namesAt(event.time, event.source);
  const hasNames = event.targets.some(({ host }) => names(host)) || (client !== undefined && names(client));
  return describer.call(event, {
    text: textOf(event, NO_NAMES),
    shown: hasNames ? textOf(event, names) : undefined,
    fields: { client, targets: targetsJson(event.targets, names), count: event.count },
    notes: [client && own('timed from when it began to wait')],
  });
};
