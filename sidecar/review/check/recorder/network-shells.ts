// A shell that reads its commands from the network looks the same to the kernel, whatever program set it up.
import { DNS_PORT } from '../../../formats/protocols/dns.js';
import { dropOlderHalf } from '../../analysis/bounded.js';
import type { CommandEvent } from '../../kinds/command/find.js';
import type { ConnectionEvent } from '../../kinds/connection/find.js';
import type { ReviewEvent } from '../../kinds/list.js';
import type { Step } from '../../steps/step.js';
import type { Program } from '../programs.js';
import type { Hit } from '../rule.js';
import { RULES } from './rules.js';

const MAX_REMEMBERED = 20_000;
const RELAYS = /^(?:nc|ncat|netcat|socat|telnet|openssl)$/;

/** It was given neither a command nor a script. */
const readsCommands = ({ argv }: CommandEvent, program: Program): boolean =>
  program.isShell && argv.slice(1).every((word) => /^(?:--(?!version|help)\w+|-[abd-z]*|sh)$/.test(word));

interface Pipeline {
  shell?: CommandEvent;
  socket?: ConnectionEvent;
}

export class NetworkShells {
  /** The parent's pid of each relay, by its ref. */
  private readonly relays = new Map<string, number | undefined>();
  /** The latest connect or accept of a process, by its pid. */
  private readonly sockets = new Map<number | undefined, ConnectionEvent>();
  /** The shell and the relay of a pipeline, by their step and parent. */
  private readonly pipelines = new Map<string, Pipeline>();

  seeConnection(event: ConnectionEvent, program: Program | undefined, step: Step | undefined): Hit[] {
    if (event.action !== 'connect' && event.action !== 'accept') return [];
    // Resolvers connect there. sudo does, just before it starts a shell.
    if (event.action === 'connect' && event.targets[0]?.ports[0]?.[0] === DNS_PORT) return [];
    dropOlderHalf(this.sockets.set(event.pid, event), MAX_REMEMBERED);
    const ppid = this.relays.get(event.actor?.ref ?? '');
    const hits = ppid === undefined ? [] : this.pair(keyOf(event, step, ppid), { socket: event }, step);
    if (program?.isShell && event.action === 'connect') hits.push({ rule: RULES.shellSocket, step, events: [event] });
    return hits;
  }

  seeCommand(event: CommandEvent, program: Program, step: Step | undefined): Hit[] {
    const { ppid, pid, ref, parent } = event;
    if (program.names.some((name) => RELAYS.test(name))) dropOlderHalf(this.relays.set(ref, ppid), MAX_REMEMBERED);
    if (!readsCommands(event, program)) return [];
    const socket = [pid, ppid, parent?.pid]
      .map((each) => this.sockets.get(each))
      .find((each) => each && each.actor?.ref === parent?.ref);
    if (socket) return [hitOf(socket, event, step)];
    // `nc HOST 80 <request; curl URL | sh` has both as well, but asks for no prompt.
    const isInteractive = event.argv.slice(1).some((word) => /^-\w*i/.test(word));
    return isInteractive ? this.pair(keyOf(event, step, ppid), { shell: event }, step) : [];
  }

  private pair(key: string, half: Pipeline, step: Step | undefined): Hit[] {
    const { shell, socket } = { ...this.pipelines.get(key), ...half };
    dropOlderHalf(this.pipelines.set(key, { shell, socket }), MAX_REMEMBERED);
    return shell && socket ? [hitOf(socket, shell, step)] : [];
  }
}

const keyOf = ({ session }: ReviewEvent, step: Step | undefined, pid: number | undefined): string =>
  `${step?.ref ?? session} ${pid}`;

const hitOf = (socket: ConnectionEvent, shell: CommandEvent, step: Step | undefined): Hit => ({
  rule: socket.action === 'accept' ? RULES.boundShell : RULES.reverseShell,
  step,
  events: [socket, shell],
});
