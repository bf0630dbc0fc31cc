// What the host and the container tell each other. The container's answers are the agent's to forge, so they are checked.
import * as z from 'zod';
import type { SessionTerms } from '../../sidecar/channel/policy/published.js';

export const Survey = z.object({
  users: z.array(z.string().regex(/^\w[\w.@$-]*$/)).nonempty(),
  addresses: z
    .array(z.object({ host: z.union([z.ipv4(), z.ipv6()]), port: z.number().int().min(1).max(65535) }))
    .nonempty(),
  forceCommands: z.array(z.string()),
});
export type Survey = z.infer<typeof Survey>;

export interface Plan {
  users: string[];
  allowForwarding: boolean;
  /** What the wrapper reads. */
  lab: SessionTerms & { socket: string; seesHostPids: boolean };
  testKey: string;
}

export const Applied = z.object({ earlier: z.array(z.string()) });
export type Applied = z.infer<typeof Applied>;

export const Undone = z.object({ lingering: z.number() });
export type Undone = z.infer<typeof Undone>;

/** A file in the stand-in's folder. It lists the connections that ask for the wrapper, through any later attach. */
export const STAND_IN_CONNECTIONS = 'connections.json';
