import type { OnboardingStatus } from '../../engine/onboarding.ts';
import { builder, enumOf } from '../../graphql/builder.ts';
import type { Standing } from './service/compliance.ts';

export const StandingRef = builder.objectRef<Standing>('PolicyStanding');

export const OnboardingStatusEnum = enumOf<OnboardingStatus>(
  'OnboardingStatus',
  'How far an agent is with its mandatory policies.',
  {
    NOT_STARTED: 'Onboarding was not initiated, and nothing is acknowledged.',
    IN_PROGRESS: 'Some are still pending.',
    COMPLETED: 'None is pending.',
    NEEDS_RENEWAL: 'Since it completed, one was reworded, added, or came to apply.',
  },
);
