// An event as `timeline` and the report show it: what its kind says, and what all kinds share.
import type { Describer, Note } from '../kinds/describer.js';
import { KINDS, type ReviewEvent } from '../kinds/list.js';
import type { EventBase, Server, Tie } from '../model/event.js';
import type { Redacted } from '../redact/redacted.js';
import { code, formatDuration, formatTime, listSome, own, words, type JsonObject } from '../redact/words.js';

export const TIE_WORDS: Record<Tie, Redacted> = {
  explicit_identifier: own('id'),
  declared_rule: own('rule'),
  time_window_candidate: own('window'),
  gap_or_unknown: own('none'),
};

function candidateNote({ candidates, basis, actor }: EventBase, describer: Describer): Redacted | undefined {
  if (!candidates) return undefined;
  const names = listSome(candidates.map(describer.name), ', ');
  if (basis === 'session-window') return words`sender unknown; open at the time: ${names}`;
  if (!basis?.endsWith('socket-lifetime')) return words`one of ${names}`;
  const command = actor ? words`: ${describer.command(actor)}` : own('');
  return words`${own(basis.startsWith('raw') ? 'raw socket' : 'socket')} open in ${names}${command}`;
}

function serverNote({ socket, session, clients = [] }: Server, describer: Describer): Redacted {
  const users = listSome(clients.map(describer.name), ', ');
  return words`under a server left by ${describer.name(session)} at ${describer.text(socket)}, which ${users} had used`;
}

export const textOf = (event: ReviewEvent, describer: Describer): Redacted =>
  KINDS[event.kind].describe(event, describer).text;

/** Its text, and what it knows beyond that as short phrases. Without `namesActor`, none says who acted. */
export function rowOf(
  event: ReviewEvent,
  describer: Describer,
  namesActor = true,
): { text: Redacted; notes: Redacted[] } {
  const { text, shown = text, notes = [], hidesDuration } = KINDS[event.kind].describe(event, describer);
  const { time, until = time, server, late, altered } = event;
  const actor = namesActor ? event.actor : undefined;
  const all: Note[] = [
    altered && own('ALTERED evidence'),
    ...notes,
    !hidesDuration && until - time >= 1 && formatDuration(until - time),
    candidateNote({ ...event, actor }, describer) ?? (actor && words`by ${describer.command(actor)}`),
    server && serverNote(server, describer),
    late && own('after its session closed'),
  ];
  return { text: shown, notes: all.filter((note): note is Redacted => Boolean(note)) };
}

export function jsonOf(event: ReviewEvent, describer: Describer): JsonObject {
  const { text, fields } = KINDS[event.kind].describe(event, describer);
  const { until, session, server } = event;
  const labels = (names: string[] | undefined): Redacted[] | undefined => names?.map((name) => describer.text(name));
  return {
    ref: code(event.ref),
    time: formatTime(event.time),
    until: until === undefined ? undefined : formatTime(until),
    kind: own(event.kind),
    source: own(event.source),
    session: session === null ? null : describer.text(session),
    tie: own(event.tie),
    basis: describer.term(event.basis),
    candidates: labels(event.candidates),
    text,
    ...fields,
    actor: describer.actor(event.actor),
    server: server && {
      socket: describer.text(server.socket),
      session: describer.text(server.session),
      clients: labels(server.clients),
    },
    offset: event.offset,
    late: event.late,
    altered: event.altered,
  };
}
