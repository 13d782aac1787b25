//! A strict emulator of AMD GPU code objects.
