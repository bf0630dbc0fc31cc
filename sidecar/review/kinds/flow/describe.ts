import type { Target } from '../../model/event.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, formatBytes, listSome, own, plural, words } from '../../redact/words.js';
import type { Describe } from '../describer.js';
import { describeTargets, endpoint, NO_NAMES, targetsJson, type NameOf } from '../endpoints.js';
import type { FlowEvent } from './event.js';

const OUTCOMES = {
  begun: own(''),
  answered: own(''),
  refused: own(', refused'),
  unanswered: own(', no answer'),
  'lacks-syn': own(', with no SYN'),
};

function describeAnswers(targets: Target[]): Redacted {
  const answers = targets.flatMap(({ host, answered }): (Redacted | number)[] => {
    if (answered?.length === 0) return [code(host)];
    return (answered ?? []).map((port) => (targets.length === 1 ? port : endpoint(host, port)));
  });
  return answers.length > 0 ? words`answered by ${listSome(answers, ' ')}` : own('none answered');
}

function describeRoute({ shape, client, clientPort = 0, targets, count }: FlowEvent, nameOf: NameOf): Redacted {
  const [from, to] = [endpoint(client, clientPort, nameOf), describeTargets(targets, nameOf)];
  if (shape.is === 'single') return words`${from} -> ${to}${OUTCOMES[shape.outcome]}`;
  if (shape.is === 'scan') return words`scan ${from} -> ${to}, ${describeAnswers(targets)}`;
  return words`${from} -> ${to}, ${plural(count, 'flow')}`;
}

export const describeFlow: Describe<FlowEvent> = (event, describer) => {
  const { client, targets, count, packets, bytes } = event;
  const protocol = describer.term(event.protocol);
  const totals = packets > 0 ? { packets, bytes } : {};
  const traffic = packets > 0 ? words`, ${plural(packets, 'packet')}, ${formatBytes(bytes)}` : own('');
  const names = describer.namesAt(event.time, event.source);
  const textWith = (nameOf: NameOf): Redacted =>
    words`${own(event.uninvited ? 'incoming ' : '')}${protocol} ${describeRoute(event, nameOf)}${traffic}`;
  return {
    text: textWith(NO_NAMES),
    shown: textWith(names),
    fields: { protocol, client: code(client), targets: targetsJson(targets, names), count, ...totals },
  };
};
