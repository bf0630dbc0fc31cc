// The addresses, programs and users in a step's effects, for the formats that have a column for each.
import { DNS_PORT } from '../../../formats/protocols/dns.js';
import type { KindName, ReviewEvent } from '../../kinds/list.js';
import type { Target } from '../../model/event.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, own, shorten, slice, words } from '../../redact/words.js';
import type { Step } from '../../steps/step.js';
import type { Review } from '../review.js';
import { hasFailed, MAX_PROGRAM_CHARACTERS } from '../steps/describe.js';

const LOOPBACK = /^(?:127\.|::1$)/;
/** They only start, or check, the program that was meant. */
const STARTERS = /^-?(?:(?:ba|da|z)?sh|sudo|unix_chkpwd|env|nohup|setsid|timeout|nice|stdbuf|time)$/;

/** The kinds of effect that have addresses. */
export const NETWORK_KINDS: KindName[] = ['connection', 'flow', 'dns', 'http', 'tls'];

export interface Involved {
  sources: Redacted[];
  destinations: Redacted[];
  /** Those that used the network come first. */
  programs: Redacted[];
  users: Redacted[];
}

export const isListener = (event: ReviewEvent): boolean =>
  event.kind === 'connection' && (event.action === 'bind' || event.action === 'listen');

/** Who began an exchange, and with whom. An event of any kind can have these fields. */
export function endsOf(event: ReviewEvent): { client?: string; targets: Target[] } {
  const { client, targets } = event as { client?: unknown; targets?: unknown };
  return {
    client: typeof client === 'string' ? client : undefined,
    // A listener's own address is no destination.
    targets: Array.isArray(targets) && !isListener(event) ? (targets as Target[]) : [],
  };
}

const isIncidental = ({ host, ports }: Target): boolean =>
  LOOPBACK.test(host) || (ports.length > 0 && ports.every(([from, to]) => from === DNS_PORT && to === DNS_PORT));

/** Keeps what is incidental only while there is nothing else. */
class Chosen {
  private readonly main = new Set<Redacted>();
  private readonly incidental = new Set<Redacted>();

  add(value: Redacted, isIncidental: boolean): void {
    (isIncidental ? this.incidental : this.main).add(value);
  }

  get values(): Redacted[] {
    return [...(this.main.size > 0 ? this.main : this.incidental)];
  }
}

export function involvedIn({ redactor }: Review, step: Step, effects: Iterable<ReviewEvent>): Involved {
  const [sources, destinations, programs] = [new Chosen(), new Chosen(), new Chosen()];
  const [users, connected] = [new Set<Redacted>(), new Set<Redacted>()];
  const byPid = new Map<number | undefined, Redacted>();
  if (step.host !== undefined) destinations.add(code(step.host), false);
  for (const effect of effects) {
    const { client, targets } = endsOf(effect);
    if (client !== undefined) sources.add(code(client), targets.every(isIncidental));
    // An accept names the address that was bound, and its flow names the one that was called.
    const isAccept = effect.kind === 'connection' && effect.action === 'accept';
    for (const target of targets) destinations.add(code(target.host), isAccept || isIncidental(target));
    const actor = effect.actor && byPid.get(effect.actor.pid);
    if (actor && !targets.every(isIncidental)) connected.add(actor);
    if ('uid' in effect && effect.uid !== undefined)
      users.add(effect.uid === 0 ? own('root') : words`uid ${effect.uid}`);
    if (effect.kind !== 'command' || effect.error) continue;
    const [path = own('?')] = redactor.argv(effect.argv.slice(0, 1));
    const name = shorten(slice(path, path.lastIndexOf('/') + 1), MAX_PROGRAM_CHARACTERS);
    programs.add(name, STARTERS.test(name));
    byPid.set(effect.pid, name);
  }
  return {
    sources: sources.values,
    destinations: destinations.values,
    programs: [...new Set([...connected, ...programs.values])],
    users: [...users],
  };
}

/** A step's tags. All are the product's own words. */
export function tagsOf(step: Step): Redacted[] {
  const { delimitedBy, gaps, altered, isOnlyInTerminal } = step;
  const tags = [
    own(delimitedBy === 'unplaced' ? 'unplaced' : 'step'),
    hasFailed(step) && own('failed'),
    isOnlyInTerminal && own('terminal-only'),
    gaps.length > 0 && own('has-gap'),
    altered && own('altered'),
  ];
  return tags.filter((tag): tag is Redacted => Boolean(tag));
}
