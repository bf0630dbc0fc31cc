// An event as `timeline` and the report show it: what its kind says, and what all kinds share.
import type { Describer, Description } from '../kinds/describer.js';
import { KINDS, type ReviewEvent } from '../kinds/list.js';
import type { Actor, EventBase, Server, Tie } from '../model/event.js';
import type { Redacted } from '../redact/redacted.js';
import { code, formatDuration, formatTime, join, listSome, own, words, type JsonObject } from '../redact/words.js';

export const TIE_WORDS: Record<Tie, Redacted> = {
  explicit_identifier: own('id'),
  declared_rule: own('rule'),
  time_window_candidate: own('window'),
  gap_or_unknown: own('none'),
};

function candidateNote(
  { candidates, basis }: EventBase,
  actor: Actor | undefined,
  describer: Describer,
): Redacted | undefined {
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

export const describe = (event: ReviewEvent, describer: Describer): Description =>
  KINDS[event.kind].describe(event, describer);

export const textOf = (event: ReviewEvent, describer: Describer): Redacted => describe(event, describer).text;

/** Its text, and what it knows beyond that as short phrases. Without `namesActor`, none says who acted. */
export function rowOf(
  event: ReviewEvent,
  describer: Describer,
  namesActor = true,
  description = describe(event, describer),
): { text: Redacted; notes: Redacted[] } {
  const { text, shown = text, hidesDuration } = description;
  const { time, until = time, server } = event;
  const actor = namesActor ? event.actor : undefined;
  const notes = event.altered ? [own('ALTERED evidence')] : [];
  for (const note of description.notes ?? []) if (note) notes.push(note);
  if (!hidesDuration && until - time >= 1) notes.push(formatDuration(until - time));
  const who = candidateNote(event, actor, describer) ?? (actor && words`by ${describer.command(actor)}`);
  if (who) notes.push(who);
  if (server) notes.push(serverNote(server, describer));
  if (event.late) notes.push(own('after its session closed'));
  return { text: shown, notes };
}

export const withNotes = (text: Redacted, notes: Redacted[]): Redacted =>
  notes.length > 0 ? words`${text}  (${join(notes, ', ')})` : text;

const labelsOf = (labels: string[] | undefined, describer: Describer): Redacted[] | undefined =>
  labels?.map((label) => describer.text(label));

/** Whose it is, and how that is known. */
export const tieOf = ({ session, tie, basis, candidates }: EventBase, describer: Describer): JsonObject => ({
  session: session === null ? null : describer.text(session),
  tie: own(tie),
  basis: describer.term(basis),
  candidates: labelsOf(candidates, describer),
});

export const serverOf = ({ server }: EventBase, describer: Describer): JsonObject | undefined =>
  server && {
    socket: describer.text(server.socket),
    session: describer.text(server.session),
    clients: labelsOf(server.clients, describer),
  };

export function jsonOf(event: ReviewEvent, describer: Describer): JsonObject {
  const { text, fields } = describe(event, describer);
  const { session, tie, basis, candidates } = tieOf(event, describer);
  return {
    ref: code(event.ref),
    time: formatTime(event.time),
    until: event.until === undefined ? undefined : formatTime(event.until),
    kind: own(event.kind),
    source: own(event.source),
    session,
    tie,
    basis,
    candidates,
    text,
    ...fields,
    actor: describer.actor(event.actor),
    server: serverOf(event, describer),
    offset: event.offset,
    late: event.late,
    altered: event.altered,
  };
}
