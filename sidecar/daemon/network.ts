import { networkInterfaces } from 'node:os';
import { networkNamespace } from '../protocol/announce.js';
import type { Cause } from '../sources/state.js';

const STRANDED: Cause = {
  reason: 'kali-gone',
  detail: 'Kali has left this network namespace: the sidecar rejoins once Kali is running again',
};

const isConnected = (): boolean =>
  Object.values(networkInterfaces()).some((addresses) => addresses?.some(({ internal }) => !internal));

/** When Docker restarts Kali it makes a new network namespace, and leaves the sidecar in the old one, with only loopback. */
export class NetworkWatch {
  private wasConnected = isConnected();
  private stranded = false;

  constructor(private readonly events: { changed(cause: Cause | undefined): void; rejoin(): void }) {}

  check(): void {
    const connected = isConnected();
    this.wasConnected ||= connected;
    this.setStranded(this.wasConnected && !connected);
  }

  /**
   * Docker stops retrying if the join fails, so the sidecar exits only when a new Kali has spoken. Anyone in Kali can
   * claim that, so it counts only while this namespace is really cut off.
   */
  announced(network: number): void {
    if (network === networkNamespace() || isConnected()) return;
    this.wasConnected = true;
    this.setStranded(true);
    this.events.rejoin();
  }

  private setStranded(stranded: boolean): void {
    if (stranded !== this.stranded) this.events.changed(stranded ? STRANDED : undefined);
    this.stranded = stranded;
  }
}
