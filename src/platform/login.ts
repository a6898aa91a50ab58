import { AutonomicError } from '../protocol/errors.ts';

/** The user and the password in the URL that config.toml has under `key`. */
export function loginOf({ username, password }: URL, key: string): { user: string; pass: string } {
  try {
    return { user: decodeURIComponent(username), pass: decodeURIComponent(password) };
  } catch {
    throw new AutonomicError('invalid_config', `In ${key}, write a % in the user or the password as %25`);
  }
}
