! OpenMP offload in Fortran: array sections and expressions, derived types, complex numbers and intrinsics.
module cases
  use iso_c_binding, only: c_int32_t
  implicit none

  type point
    integer :: x, y
    real :: weight
  end type

contains

  integer function sections(words)
    !$omp declare target
    integer(c_int32_t), intent(in) :: words(16)
    integer :: grid(4, 4), i, j
    do j = 1, 4
      do i = 1, 4
        grid(i, j) = ibits(words(4 * j + i - 4), 3, 10)
      end do
    end do
    sections = strided(grid(2, :)) + strided(grid(4:1:-2, 3))
  end function

  integer function strided(values)
    !$omp declare target
    integer, intent(in) :: values(:)
    integer :: i
    strided = size(values)
    do i = 1, size(values)
      strided = 3 * strided + values(i)
    end do
  end function

  integer function numbers(words)
    !$omp declare target
    integer(c_int32_t), intent(in) :: words(16)
    type(point) :: p
    complex :: z
    p%x = modulo(words(1), 100)
    p%y = mod(words(2), 100)
    p%weight = real(ibits(words(3), 0, 8)) / 4
    z = cmplx(p%x, p%y) * conjg(cmplx(p%weight, 2.0))
    numbers = nint(real(z)) + 1000 * floor(aimag(z)) + sign(p%x, p%y) + dim(p%x, p%y)
  end function

  integer function bits(words)
    !$omp declare target
    integer(c_int32_t), intent(in) :: words(16)
    select case (iand(words(1), 7))
    case (0:2)
      bits = ishftc(words(2), modulo(words(3), 9), 12)
    case (5)
      bits = popcnt(words(2)) + leadz(words(3)) + trailz(words(4))
    case default
      bits = merge(ishft(words(2), mod(words(3), 31)), not(words(2)), btest(words(4), 5))
    end select
  end function

  subroutine run_on_host(out, in) bind(c)
    integer(c_int32_t), intent(inout) :: out(64, 16)
    integer(c_int32_t), intent(in) :: in(16, 64)
    integer :: id
    !$omp target teams distribute parallel do map(tofrom: out) map(to: in)
    do id = 1, 64
      out(id, 1) = sections(in(:, id))
      out(id, 2) = numbers(in(:, id))
      out(id, 3) = bits(in(:, id))
    end do
  end subroutine
end module
