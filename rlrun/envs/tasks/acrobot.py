import math
from dataclasses import dataclass

from rlrun.contract import Space, Spaces
from rlrun.envs.task import Canvas, Task
from rlrun.jit import Array, Random, compiled
from rlrun.jit.maths import clip, sincos, wrap_angle
from rlrun.settings import setting

Motion = tuple[float, float, float, float]  # The two joints' angles and then their speeds, or the rates of those.


@compiled
@dataclass
class Acrobot(Task):
    """Swing a two-link pendulum's tip above a line, with torque at the elbow (Sutton and Barto, 1998)."""

    gravity: float = setting(9.8, "m/s².")
    dt: float = setting(0.2, "Seconds in a step.", above=0)
    link_length_1: float = setting(1.0, "m.", above=0)
    link_mass_1: float = setting(1.0, "kg.", above=0)
    link_mass_2: float = setting(1.0, "kg.", above=0)
    link_com_pos_1: float = setting(0.5, "From the shoulder to the first link's centre of mass, in m.")
    link_com_pos_2: float = setting(0.5, "From the elbow to the second link's centre of mass, in m.")
    link_moi: float = setting(1.0, "Each link's moment of inertia.", above=0)
    max_vel_1: float = setting(4 * math.pi, "The shoulder's top speed.", above=0)
    max_vel_2: float = setting(9 * math.pi, "The elbow's top speed.", above=0)
    torque: float = setting(1.0, "The motor's torque, in either direction.")
    torque_noise_max: float = setting(0.0, "The most that uniform noise adds to the torque.", least=0)

    state_size = 4
    max_steps = 500

    def spaces(self) -> Spaces:
        high = [1, 1, 1, 1, self.max_vel_1, self.max_vel_2]
        return Spaces(Space.box([-bound for bound in high], high), Space.discrete(3))

    def reset(self, state: Array, random: Random) -> None:
        for i in range(4):
            state[i] = random.uniform(-0.1, 0.1)

    def step(self, state: Array, action: int, random: Random) -> tuple[float, bool]:
        torque = (action - 1) * self.torque + self.torque_noise_max * random.uniform(-1, 1)
        # One step of the classical Runge-Kutta method.
        start = state[0], state[1], state[2], state[3]
        k1 = self._rates(start, torque)
        k2 = self._rates(self._moved(start, k1, 1 / 2), torque)
        k3 = self._rates(self._moved(start, k2, 1 / 2), torque)
        k4 = self._rates(self._moved(start, k3, 1.0), torque)
        end = self._moved(self._moved(self._moved(self._moved(start, k1, 1 / 6), k2, 1 / 3), k3, 1 / 3), k4, 1 / 6)
        state[0], state[1] = wrap_angle(end[0]), wrap_angle(end[1])
        state[2] = clip(end[2], -self.max_vel_1, self.max_vel_1)
        state[3] = clip(end[3], -self.max_vel_2, self.max_vel_2)
        (sin1, cos1), (sin2, cos2) = sincos(state[0]), sincos(state[1])
        above = -cos1 - (cos1 * cos2 - sin1 * sin2) > 1
        return above - 1.0, above

    def observe(self, state: Array, obs: Array) -> None:
        (obs[1], obs[0]), (obs[3], obs[2]) = sincos(state[0]), sincos(state[1])
        obs[4], obs[5] = state[2], state[3]

    def _moved(self, at: Motion, rates: Motion, share: float) -> Motion:
        dt = share * self.dt
        return at[0] + dt * rates[0], at[1] + dt * rates[1], at[2] + dt * rates[2], at[3] + dt * rates[3]

    def _rates(self, at: Motion, torque: float) -> Motion:
        (sin1, cos1), (sin2, cos2), speed1, speed2 = sincos(at[0]), sincos(at[1]), at[2], at[3]
        m1, m2, l1 = self.link_mass_1, self.link_mass_2, self.link_length_1
        c1, c2 = self.link_com_pos_1, self.link_com_pos_2
        coupling, elbow_inertia = m2 * l1 * c2, m2 * c2 * c2 + self.link_moi
        d1 = m1 * c1 * c1 + m2 * l1 * l1 + self.link_moi + elbow_inertia + 2 * coupling * cos2
        d2 = elbow_inertia + coupling * cos2
        phi2 = m2 * c2 * self.gravity * (sin1 * cos2 + cos1 * sin2)
        phi1 = (m1 * c1 + m2 * l1) * self.gravity * sin1 + phi2 - coupling * sin2 * speed2 * (speed2 + 2 * speed1)
        elbow_force = torque - coupling * sin2 * speed1 * speed1 - phi2
        # The mass matrix is [[d1, d2], [d2, elbow_inertia]].
        scale = 1 / (d1 * elbow_inertia - d2 * d2)
        return (
            speed1,
            speed2,
            -(elbow_inertia * phi1 + d2 * elbow_force) * scale,
            (d1 * elbow_force + d2 * phi1) * scale,
        )

    def draw(self, state: Array, canvas: Canvas) -> None:
        link, lower = 0.45, state[0] + state[1]
        elbow = link * math.sin(state[0]), -link * math.cos(state[0])
        canvas.line([(-1, link), (1, link)])
        canvas.line(
            [(0, 0), elbow, (elbow[0] + link * math.sin(lower), elbow[1] - link * math.cos(lower))], 0.08, "steelblue"
        )
        for joint in (0, 0), elbow:
            canvas.disc(joint, 0.05)
