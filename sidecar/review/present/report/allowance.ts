/** Grants each of many claimants a share, and more from a common pool while that lasts. */
export class Allowance {
  constructor(private readonly limits: { share: number; most: number; pool: number }) {}

  /** Whether one who has `held` may have `more`. */
  grant(held: number, more: number): boolean {
    const { share, most, pool } = this.limits;
    if (held + more <= share) return true;
    if (held + more > most || more > pool) return false;
    this.limits.pool -= more;
    return true;
  }
}
