export const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;

function span(milliseconds: number) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86_400)}d`;
}

export const ago = (time: string) => `${span(Date.now() - Date.parse(time))} ago`;

export const within = (time: string) => `in ${span(Date.parse(time) - Date.now())}`;

export interface Intervention {
  id: string;
  action: string;
  reason: string | null;
  createdAt: string;
  actor: { name: string };
  agent: { handle: string } | null;
}

export const INTERVENTION = 'id action reason createdAt actor { name } agent { handle }';

export const byWhom = ({ actor, reason }: Intervention) => `by ${actor.name}${reason ? `: ${reason}` : ''}`;
