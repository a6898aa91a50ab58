import { dirname } from 'node:path/posix';

/** Whether a path is the folder or lies below it. It goes by their text, and follows no link. */
export function isWithin(path: string, folder: string): boolean {
  return path.startsWith(folder) && (folder === '/' || (path[folder.length] ?? '/') === '/');
}

/** The folders above a path, nearest first, up to `/` or `.`. */
export function ancestorsOf(path: string): string[] {
  return path === dirname(path) ? [] : [dirname(path), ...ancestorsOf(dirname(path))];
}
