/** What Kali can ask of the control socket. */
export const LIMITS = {
  sessions: 256,
  waitingConnections: 512,
  firstFrameMs: 5000,
  framesASecond: 100,
} as const;
