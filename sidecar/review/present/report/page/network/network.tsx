import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { plural } from '../../../../../base/amounts.js';
import { printable } from '../../../../../base/printable.js';
import type { Contact, Contacts, NetworkData } from '../../data/network.js';
import type { RunData } from '../../data/run.js';
import { blockJson } from '../blocks.js';
import { CapNote } from '../cap.js';
import { grouped } from '../grouped.js';
import { loadedOnce } from '../lists/loaded.js';
import { useNarrowing, type Narrowing } from '../lists/narrowing.js';
import { NoMatches, NotShown, Waiting } from '../lists/parts.js';
import { place } from '../place.js';
import { hasQuery, query } from '../search/query.js';
import './network.css';
import { peersOf, withSweepsFolded, type Peer } from './peers.js';
import { Events, isMatch, Peers } from './rows.js';

const contactsOf = loadedOnce(({ block }: NetworkData) => blockJson<Contacts>(block));

function narrow(data: Contacts, { passes }: Narrowing) {
  const contacts = data.contacts.filter(({ step, time, until }) => passes(step, time, until));
  const matching = new Set(query.value ? contacts.filter(isMatch) : contacts);
  // An event with several peers does not match for all of them because it names one.
  const fitting = new Set(
    [...matching].filter(({ ends }) => ends.length === 1 || !ends.some(([one]) => hasQuery(one))),
  );
  const isWanted = ({ address, host: { names = [], labels = [] }, contacts }: Peer): boolean =>
    hasQuery(address, ...names.map(printable), ...labels) || contacts.some((contact) => fitting.has(contact));
  const peers = peersOf(data, contacts).filter((peer) => !query.value || isWanted(peer));
  const others = [...matching].filter(({ ends }) => ends.length === 0);
  return {
    peers,
    entries: withSweepsFolded(peers),
    listeners: others.filter(({ isListener }) => isListener),
    sockets: others.filter(({ isListener }) => !isListener),
  };
}

function Calls({ run, title, contacts }: { run: RunData; title: string; contacts: Contact[] }): JSX.Element | null {
  if (contacts.length === 0) return null;
  return (
    <section aria-label={title}>
      <h2>
        {title} <span class="quiet">{plural(contacts.length, 'call')}</span>
      </h2>
      <div class="card">
        <Events run={run} contacts={contacts} />
      </div>
    </section>
  );
}

function Sections({ run, data }: { run: RunData; data: Contacts }): JSX.Element {
  const narrowing = useNarrowing(run);
  const { peers, entries, listeners, sockets } = useMemo(() => narrow(data, narrowing), [data, narrowing]);
  const { count, cap } = run.network;
  const { peer } = place.value;
  const isKnown = (): boolean => data.contacts.some(({ ends }) => ends.some(([address]) => address === peer));
  return (
    <>
      {peer !== undefined && !peers.some(({ address }) => address === peer) && (
        <NotShown what="peer" name={peer} to={isKnown() ? { view: 'network', peer } : undefined} />
      )}
      <section aria-label="Peers">
        <h2>
          Peers{' '}
          <span class="quiet">
            {peers.length < count && `${grouped(peers.length)} of `}
            {plural(count, 'address')}
            {data.own.length > 0 && `. Kali itself is ${data.own.join(', ')}.`}
          </span>
        </h2>
        {cap && <CapNote {...cap} />}
        <div class="card">
          {peers.length > 0 && (
            <div class="peer-cells peer-heads" aria-hidden="true">
              {['Peer', 'Direction and ports', 'Outcome', 'Traffic', 'Steps'].map((head) => (
                <div>{head}</div>
              ))}
            </div>
          )}
          {peers.length > 0 && <Peers run={run} data={data} entries={entries} />}
          {peers.length === 0 && count > 0 && <NoMatches what="peers" view="network" />}
          {count === 0 && <p class="list-note quiet">No connection or packet was recorded.</p>}
        </div>
      </section>
      <Calls run={run} title="Listeners and bound ports" contacts={listeners} />
      <Calls run={run} title="Raw sockets" contacts={sockets} />
    </>
  );
}

export function Network({ run }: { run: RunData }): JSX.Element {
  const loading = contactsOf(run.network);
  return (
    <div class="list-view network">
      {loading.value ? <Sections run={run} data={loading.value} /> : <Waiting {...loading} />}
    </div>
  );
}
