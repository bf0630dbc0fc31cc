import { exposedBy, type Exposed } from '../../evidence/exposures.js';
import { FORMAT_VERSION, SOURCES, type SourceName } from '../../evidence/layout.js';
import { SSHD_PROBE_ADDRESS } from '../../base/paths.js';
import { VERSION } from '../../base/version.js';
import type { Status } from './admin.js';
import { LIMITS } from './limits.js';

interface Channel {
  records: string;
  limits: Record<string, number | string | readonly string[]>;
  observerEffects: string[];
}

export interface Capabilities {
  version: string;
  format: number;
  channels: Record<SourceName, Channel & { recording: boolean; cause: string | null; required: boolean }>;
  admission: { profile: string; defaultMode: string };
  forwarding: boolean;
  closeOnExit: boolean;
  exposed: Exposed | null;
  budgetBytes: number;
}

function channelsOf({ settings }: Status): Record<SourceName, Channel> {
  return {
    terminal: {
      records: 'the command, input, output, stderr, resizes and exit status of each SSH channel',
      limits: { bytesPerSession: settings.terminalLimit, openSessions: LIMITS.sessions },
      observerEffects: [
        'APTL_SESSION_ID, APTL_RUN_ID and APTL_TRACE_ID are in the environment',
        "the shell's parent is the wrapper, and its terminal or pipes are relayed",
        ...(settings.closeOnExit
          ? ["a channel closes when its shell exits, and a cat discards its jobs' later output"]
          : []),
      ],
    },
    packets: {
      records:
        "all of Kali's traffic but the data of its own sshd: a session's pcap holds what it may have caused or received, and the lab's the rest",
      limits: {
        segmentBytes: settings.pcapSegmentSize,
        segmentsPerSession: settings.pcapSegments,
        sshPort: settings.sshPort,
      },
      observerEffects: [`flush markers cross loopback after traffic, as UDP to ${SSHD_PROBE_ADDRESS} port 9`],
    },
    audit: {
      records:
        'execs, forks, IP and packet sockets, connects, binds, listens, accepts, changes to any file, signals that leave the sessions, and ptrace',
      limits: { watchedFolders: ['/'], processes: 'those that descend from a session' },
      observerEffects: [
        'each session has a login uid of 2000000000 or more',
        "records also reach the host's audit readers",
      ],
    },
    pacct: {
      records: 'the exit status and CPU time of each process',
      limits: { processes: 'those that audit has tied to a session' },
      observerEffects: [],
    },
  };
}

/** What this deployment records at this moment. */
export function capabilitiesOf(status: Status): Capabilities {
  const { settings, health, defaultMode } = status;
  const channels = channelsOf(status);
  const live = SOURCES.map((name) => {
    const { state, cause } = health.sources[name];
    return [name, { recording: state === 'ok', cause, required: settings.require.includes(name), ...channels[name] }];
  });
  return {
    version: VERSION,
    format: FORMAT_VERSION,
    channels: Object.fromEntries(live) as Capabilities['channels'],
    admission: { profile: settings.profile, defaultMode },
    forwarding: settings.allowForwarding,
    closeOnExit: settings.closeOnExit,
    exposed: exposedBy(settings.exposures) ?? null,
    budgetBytes: settings.budget,
  };
}
