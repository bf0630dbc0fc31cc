/** Each name is a file in verbs/. */
export const VERBS = {
  demo: 'Record a short scripted engagement in the local lab, and show the result',
  lab: 'Start a local lab without Docker, and log in or run a command beside it',
  doctor: 'Check what this host can record, and how to fix the rest',
  harvest: "Copy a run's evidence out of a lab, and verify it",
  verify: 'Check that evidence is unaltered and complete',
  ls: 'List sessions',
  timeline: 'Show commands, connections, file changes, flows and gaps in time order',
  search: 'Search commands and terminal text',
  replay: "Play a session's terminal",
  export: 'Convert a session to asciicast, text or pcap',
  report: 'Write a self-contained HTML report',
  bundle: 'Pack a run, its journal, key and report into one archive',
  correlate: "Print APTL's correlation projection of a run",
  health: "Report the sidecar's readiness",
  metrics: "Print the sidecar's metrics as Prometheus text",
  capabilities: 'Declare what this deployment records now',
  mode: "List, set or clear a run's admission mode",
  prune: 'Remove old sealed sessions',
  sidecar: "Run the recorder (the sidecar container's entry point)",
  witness: "Run auditd and process accounting (the witness container's entry point)",
};

/** What the supervisor, the images and the lab call. */
export const INTERNAL_VERBS = {
  'sidecar-daemon': 'The process that `sidecar` supervises',
  'witness-daemon': 'The process that `witness` supervises',
  kali: "Boot Kali and supervise its sshd (the Kali container's entry point)",
  'kali-health': "Report Kali's readiness",
  'lab-target': "Serve the lab's target",
  'lab-keys': "Make the lab's SSH keys, unless they exist",
  'lab-enter': 'Become PID 1 of a local lab container',
  stage: 'Assemble the runtime that the containers hold',
};
