export { openMember } from './mesh/member.ts';
