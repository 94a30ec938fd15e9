//! Where runs begin: a relay and its enrolled people, which neighbouring seeds have in common.

use chisu_client::{ConversationId, RecoveryCode};
use tempfile::TempDir;

use crate::folders::copy_folder;
use crate::world::{Device, Outcome, Plan, World, scratch_folder};

/// Runs plans. It keeps its last opening, which saves time and changes no outcome.
#[derive(Default)]
pub struct Stage(Option<Opening>);

/// A world just after its set-up, at rest.
struct Opening {
    number: u64,
    folder: TempDir,
    /// Each device's person, and whether it is their primary.
    devices: Vec<(usize, bool)>,
    group: Option<ConversationId>,
    code: Option<RecoveryCode>,
}

impl Stage {
    pub fn run(&mut self, plan: Plan) -> Result<Outcome, String> {
        let number = plan.seed / SEEDS_PER_OPENING;
        self.0.take_if(|opening| opening.number != number);
        let opening = self.0.get_or_insert_with(|| Opening::new(number));
        let folder = scratch_folder();
        copy_folder(opening.folder.path(), folder.path());
        let world = World::new(plan, folder);
        let device = |&(person, is_primary)| Device { person, is_primary, ..Device::default() };
        let mut state = world.state();
        state.devices = opening.devices.iter().map(device).collect();
        (state.group, state.code) = (opening.group, opening.code.clone());
        drop(state);
        world.run()
    }
}

impl Opening {
    fn new(number: u64) -> Self {
        // No run has this seed, so none draws the same keys again.
        let plan = Plan { seed: 1 << 63 | number, ..Plan::default() };
        let (world, folder) = (World::new(plan, scratch_folder()), scratch_folder());
        world.set_up();
        let mut state = world.state();
        let devices = state.devices.drain(..).map(|it| (it.person, it.is_primary)).collect();
        world.network.restart(|| copy_folder(world.folder.path(), folder.path()));
        Self { number, folder, devices, group: state.group, code: state.code.take() }
    }
}

const SEEDS_PER_OPENING: u64 = 25;
