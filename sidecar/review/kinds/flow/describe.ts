import type { Target } from '../../model/event.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, formatBytes, listSome, own, plural, words } from '../../redact/words.js';
import type { Describe } from '../describer.js';
import { describeTargets, endpoint, targetsJson } from '../endpoints.js';
import type { FlowEvent } from './event.js';

const OUTCOMES = {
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

function describeRoute({ shape, client, clientPort = 0, targets, count }: FlowEvent): Redacted {
  const to = describeTargets(targets);
  if (shape.is === 'single') return words`${endpoint(client, clientPort)} -> ${to}${OUTCOMES[shape.outcome]}`;
  if (shape.is === 'scan') return words`scan ${code(client)} -> ${to}, ${describeAnswers(targets)}`;
  return words`${code(client)} -> ${to}, ${plural(count, 'flow')}`;
}

export const describeFlow: Describe<FlowEvent> = (event, describer) => {
  const { client, targets, count, packets, bytes } = event;
  const protocol = describer.term(event.protocol);
  const traffic = words`${plural(packets, 'packet')}, ${formatBytes(bytes)}`;
  return {
    text: words`${own(event.uninvited ? 'incoming ' : '')}${protocol} ${describeRoute(event)}, ${traffic}`,
    fields: { protocol, client: code(client), targets: targetsJson(targets), count, packets, bytes },
  };
};
